"""An ordinary operator, beside the real garbage collector."""

import pytest

from trimtab.controller import Context, Reconciler
from trimtab.controller.testing import ControlPlane, Environment
from trimtab.kubeapi import LabelSelector, Model, ObjectMeta, Resource, field, resource
from trimtab.kubeapi.builtin import apps_v1 as apps
from trimtab.kubeapi.builtin import core_v1 as core


class SiteSpec(Model):
    image: str
    exposed: bool = True


class SiteStatus(Model):
    ready_replicas: int = 0
    address: str | None = None


@resource("operator.trimtab.dev/v1")
class Site(Resource):
    spec: SiteSpec
    status: SiteStatus = field(default_factory=SiteStatus)


class SiteReconciler(Reconciler[Site]):
    writes = (apps.Deployment, core.Service)
    finalizer = "operator.trimtab.dev/dns"
    dns: set[str]

    async def reconcile(self, site: Site, ctx: Context) -> None:
        name, labels = site.metadata.name, {"site": site.metadata.name}
        pod = core.PodSpec(containers=[core.Container(name="web", image=site.spec.image)])
        template = core.PodTemplateSpec(metadata=ObjectMeta(labels=labels), spec=pod)
        spec = apps.DeploymentSpec(selector=LabelSelector(match_labels=labels), template=template)
        deployment = await ctx.apply(apps.Deployment(metadata=ObjectMeta(name=name), spec=spec))
        site.status.ready_replicas = deployment.status.ready_replicas or 0
        site.status.address = None
        if site.spec.exposed:
            ports = core.ServiceSpec(selector=labels, ports=[core.ServicePort(port=80)])
            site.status.address = (
                await ctx.apply(core.Service(metadata=ObjectMeta(name=name), spec=ports))
            ).spec.cluster_ip
        else:
            for service in await ctx.list(core.Service, owned=True):
                await ctx.delete(service)
        self.dns.add(name)

    async def finalize(self, site: Site, ctx: Context) -> None:
        self.dns.discard(site.metadata.name)


@pytest.fixture
async def kube():
    with ControlPlane() as plane:
        async with Environment(plane.kubeconfig) as environment:
            await environment.install_crds(Site)
            plane.start_garbage_collector()  # after the CRD, which it would otherwise find only within 30 s
            yield environment


async def test_a_site_from_creation_to_collection(kube):
    operator = SiteReconciler()
    operator.dns = set()
    await kube.start(operator)
    await kube.client.create(
        core.Service(metadata=ObjectMeta(name="theirs"), spec=core.ServiceSpec(ports=[core.ServicePort(port=1)]))
    )
    site = await kube.client.create(Site(metadata=ObjectMeta(name="shop"), spec=SiteSpec(image="web:1")))
    deployment, service = await kube.wait_for(apps.Deployment, "shop"), await kube.wait_for(core.Service, "shop")

    await kube.client.patch(deployment, {"status": {"replicas": 1, "readyReplicas": 1}}, status=True)
    await kube.wait_for(
        Site, "shop", lambda s: (s.status.ready_replicas, s.status.address) == (1, service.spec.cluster_ip)
    )
    assert operator.dns == {"shop"}

    for child in (deployment, service):
        await kube.client.delete(child)
        await kube.wait_for(type(child), "shop", lambda new, old=child: new.metadata.uid != old.metadata.uid)

    await kube.client.patch(site, {"spec": {"exposed": False}})
    await kube.wait_for(Site, "shop", lambda s: s.status.address is None)
    assert [service.metadata.name for service in await kube.client.list(core.Service)] == ["theirs"]

    await kube.client.delete(site)
    await kube.wait_until_gone(Site, "shop")
    await kube.wait_until_gone(apps.Deployment, "shop")
    assert operator.dns == set()
