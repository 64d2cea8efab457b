"""A kind in two versions, each of which has something that the other cannot hold."""

from typing import Annotated

from trimtab.controller import Admission, Context, Conversion, Denied, Reconciler, Webhook
from trimtab.kubeapi import ListMap, Meta, Model, ObjectMeta, Resource, field, resource

GROUP = "webhooks.example.com"
V1, V2, CRD = f"{GROUP}/v1", f"{GROUP}/v2", f"sites.{GROUP}"


class Template(Model):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)


class Page(Model):
    name: str
    title: str = ""
    weight: Annotated[int, Meta(ge=0)] = 0


class Tls(Model):
    secret: str = ""
    minimum: str = ""


class SiteSpec(Model):
    host: Annotated[str, Meta(min_length=1)]
    port: int
    replicas: Annotated[int, Meta(ge=0)] = 1
    paused: bool = False
    theme: str = ""
    quota: Annotated[int, Meta(ge=0, le=100)] | None = None
    notes: str = ""
    tls: Tls | None = None
    pages: Annotated[list[Page], ListMap("name")] = []
    template: Template | None = None


class SiteStatus(Model):
    served: str = ""


@resource(V2, storage=True)
class Site(Resource):
    spec: SiteSpec
    status: SiteStatus = field(default_factory=SiteStatus)


class PageV1(Model):
    name: str
    heading: str = ""


class SiteSpecV1(Model):
    hostname: Annotated[str, Meta(min_length=1)]
    port: int
    size: int = 1
    suspend: bool = False
    theme: str = ""
    legacy: str = ""
    pages: Annotated[list[PageV1], ListMap("name")] = []
    template: Template | None = None


@resource(V1, kind="Site")
class SiteV1(Resource):
    spec: SiteSpecV1
    status: SiteStatus = field(default_factory=SiteStatus)


class SiteV1Conversion(Conversion[SiteV1, Site]):
    def up(self, old: SiteV1) -> Site:
        spec = old.spec
        if spec.theme == "unconvertible":
            raise RuntimeError("a private detail")
        return Site(
            spec=SiteSpec(
                host=spec.hostname,
                port=spec.port,
                replicas=spec.size,
                paused=spec.suspend,
                theme=spec.theme,
                pages=[Page(name=page.name, title=page.heading) for page in spec.pages],
                template=spec.template,
            ),
            status=old.status,
        )

    def down(self, new: Site) -> SiteV1:
        spec = new.spec
        return SiteV1(
            spec=SiteSpecV1(
                hostname=spec.host,
                port=spec.port,
                size=spec.replicas,
                suspend=spec.paused,
                theme=spec.theme,
                pages=[PageV1(name=page.name, heading=page.title) for page in spec.pages],
                template=spec.template,
            ),
            status=new.status,
        )


class SiteWebhook(Webhook[Site]):
    async def default(self, site: Site, request: Admission[Site]) -> None:
        site.metadata.labels.setdefault("defaulted", "yes")

    async def validate(self, site: Site, request: Admission[Site]) -> None:
        if site.spec.theme == "ugly" or site.spec.notes == "rude":
            raise Denied("spec.theme" if site.spec.theme == "ugly" else "spec.notes", "is not welcome")


class SiteReconciler(Reconciler[Site]):
    async def reconcile(self, site: Site, ctx: Context) -> None:
        site.status.served = site.spec.host


def site(name="shop", /, **spec):
    return {"apiVersion": V2, "kind": "Site", "metadata": {"name": name}, "spec": {"host": "a", "port": 80, **spec}}


def site_v1(name="shop", /, **spec):
    return {"apiVersion": V1, "kind": "Site", "metadata": {"name": name}, "spec": {"hostname": "a", "port": 80, **spec}}
