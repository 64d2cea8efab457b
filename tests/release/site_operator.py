"""An operator as the manual of 0.1.0 teaches it. It must go on working as it is, so do not modernise it."""

from trimtab.controller import Context, Reconciler
from trimtab.kubeapi import Condition, Model, ObjectMeta, Resource, field, resource, set_condition
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret, Service, ServicePort, ServiceSpec


class SiteSpec(Model):
    page: str
    replicas: int = 1


class SiteStatus(Model):
    address: str | None = None
    observed_generation: int | None = None
    conditions: list[Condition] = []


@resource("release.trimtab.dev/v1")
class Site(Resource):
    spec: SiteSpec
    status: SiteStatus = field(default_factory=SiteStatus)


class SiteSettings(Model):
    image: str = "example.invalid/httpd"


class SiteReconciler(Reconciler[Site]):
    writes = (ConfigMap, Secret, Service, Deployment)
    finalizer = "release.trimtab.dev/site"
    settings: SiteSettings

    async def reconcile(self, site: Site, ctx: Context) -> None:
        name, labels = site.metadata.name, {"site": site.metadata.name}
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=name), data={"index.html": site.spec.page}))
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=f"{name}-kept"), data={"owner": "none"}), owner=None)
        await ctx.apply(Secret(metadata=ObjectMeta(name=name), string_data={"greeting": "hello"}))
        spec = ServiceSpec(cluster_ip="None", selector=labels, ports=[ServicePort(port=80)])
        await ctx.apply(Service(metadata=ObjectMeta(name=name), spec=spec))
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": self.settings.image}]}}
        await ctx.apply(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": name},
                "spec": {"replicas": site.spec.replicas, "selector": {"matchLabels": labels}, "template": pod},
            }
        )
        site.status.address = f"{name}.{site.metadata.namespace}.svc"
        site.status.observed_generation = site.metadata.generation
        set_condition(site.status.conditions, "Published", True, reason="Applied")

    async def finalize(self, site: Site, ctx: Context) -> None:
        if kept := await ctx.find(ConfigMap, f"{site.metadata.name}-kept"):
            await ctx.delete(kept)
