"""A controller that caches every Pod: each Widget copies a label from the Pod that it names."""

from examples.widget import Widget
from trimtab.controller import Context, Reconciler
from trimtab.kubeapi import Model, Resource, resource


class PodSpec(Model):
    node_name: str | None = None


@resource("v1", external=True)
class Pod(Resource):
    spec: PodSpec


class PodReader(Reconciler[Widget]):
    reads = (Pod,)

    async def reconcile(self, widget: Widget, ctx: Context) -> None:
        pod = await ctx.get(Pod, widget.spec.source)
        widget.status.value = pod.metadata.labels.get("value")
        widget.status.observed_generation = widget.metadata.generation
