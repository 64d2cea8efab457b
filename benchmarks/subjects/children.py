"""Each Widget keeps a ConfigMap, a Service and a Deployment, and prunes its other ConfigMaps."""

from examples.widget import Widget
from trimtab.controller import Context, Reconciler
from trimtab.kubeapi import LabelSelector, ObjectMeta
from trimtab.kubeapi.builtin.apps_v1 import Deployment, DeploymentSpec
from trimtab.kubeapi.builtin.core_v1 import (
    ConfigMap,
    Container,
    PodSpec,
    PodTemplateSpec,
    Service,
    ServicePort,
    ServiceSpec,
)


class Parent(Reconciler[Widget]):
    writes = (ConfigMap, Service, Deployment)

    async def reconcile(self, widget: Widget, ctx: Context) -> None:
        name, labels = widget.metadata.name, {"widget": widget.metadata.name}
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=name), data={"source": widget.spec.source}))
        ports = [ServicePort(port=80)]
        await ctx.apply(
            Service(metadata=ObjectMeta(name=name), spec=ServiceSpec(cluster_ip="None", selector=labels, ports=ports))
        )
        pod = PodTemplateSpec(
            metadata=ObjectMeta(labels=labels), spec=PodSpec(containers=[Container(name="web", image="web")])
        )
        spec = DeploymentSpec(selector=LabelSelector(match_labels=labels), template=pod)
        await ctx.apply(Deployment(metadata=ObjectMeta(name=name), spec=spec))
        await ctx.prune(ConfigMap)
        widget.status.value = widget.spec.source
        widget.status.observed_generation = widget.metadata.generation
