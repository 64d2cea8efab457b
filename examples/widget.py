from trimtab.controller import Context, Reconciler
from trimtab.kubeapi import Model, Resource, field, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


class WidgetSpec(Model):
    source: str


class WidgetStatus(Model):
    value: str | None = None
    observed_generation: int | None = None


@resource("example.com/v1")  # kind and plural follow from the class name unless given
class Widget(Resource):
    spec: WidgetSpec
    status: WidgetStatus = field(default_factory=WidgetStatus)


class WidgetReconciler(Reconciler[Widget]):
    reads = (ConfigMap,)

    async def reconcile(self, widget: Widget, ctx: Context) -> None:
        source = await ctx.get(ConfigMap, widget.spec.source)
        widget.status.value = source.data.get("value")
        widget.status.observed_generation = widget.metadata.generation
