"""What a model says beside its types is enforced by the server."""

import json
from datetime import timedelta
from typing import Annotated

import pytest

from trimtab.controller.manifests.crds import crd_for
from trimtab.kubeapi import (
    Column,
    Condition,
    ConfigError,
    Format,
    Invalid,
    ListMap,
    ListType,
    MapType,
    Meta,
    Model,
    Resource,
    Rule,
    Scale,
    field,
    health_of,
    resource,
    to_dict,
)
from trimtab.kubeapi.builtin.core_v1 import ResourceRequirements

GROUP = "validation.trimtab.test"


class Page(Model):
    page_name: str
    language: str = ""


class Hosted(Model):
    host: Annotated[str, Meta(max_length=253), Rule("self == oldSelf", message="cannot be changed")]
    """Where it is served."""


class SiteSpec(Hosted):
    replicas: Annotated[int, Meta(ge=0)] = 1
    pages: Annotated[list[Page], ListMap("page_name", "language")] = []
    zones: Annotated[list[Annotated[str, Format("ipv4")]], ListType("set")] | None = None
    labels: Annotated[dict[str, str], MapType("atomic")] = {}
    interval: Annotated[timedelta, Rule("self >= duration('1s')")] = timedelta(minutes=90)
    resources: ResourceRequirements | None = None


class SiteStatus(Model):
    replicas: int = 0
    conditions: list[Condition] = []


@resource(
    f"{GROUP}/v1",
    categories=["web"],
    deprecated="use v2",
    scale=Scale(spec=".spec.replicas", status=".status.replicas"),
    rules=[Rule("self.metadata.name != self.spec.host", message="the name is taken")],
    selectable=[".spec.host"],
)
class Site(Resource):
    spec: SiteSpec
    status: SiteStatus = field(default_factory=SiteStatus)


def site(**spec):
    return {"apiVersion": f"{GROUP}/v1", "kind": "Site", "metadata": {"name": "a"}, "spec": {"host": "h", **spec}}


async def test_the_server_enforces_the_markers_and_serves_the_options(kube):
    await kube.install_crds(Site)
    for spec, words in [
        ({"replicas": -1}, "spec.replicas"),
        ({"pages": [{"pageName": "x"}, {"pageName": "x", "language": ""}]}, "Duplicate"),
        ({"zones": ["10.0.0.1"] * 2}, "Duplicate"),
        ({"zones": ["nowhere"]}, "ipv4"),
        ({"interval": "3 days"}, "spec.interval"),
        ({"interval": "10ms"}, "failed rule"),
        ({"host": "a"}, "the name is taken"),
    ]:
        with pytest.raises(Invalid, match=words):
            await kube.client.create(site(**spec))
    stored = await kube.client.create(site(resources={"limits": {"cpu": 1}}))
    assert stored["spec"]["interval"] == "1h30m"
    with pytest.raises(Invalid, match="cannot be changed"):
        await kube.client.patch(stored, {"spec": {"host": "other"}})
    await kube.client.subresource(stored, "scale", method="PATCH", body={"spec": {"replicas": 4}})
    assert [found.spec.replicas for found in await kube.client.list(Site, fields="spec.host=h")] == [4]
    assert await kube.client.list(Site, fields="spec.host=other") == []
    served = json.loads(await kube.client.request("GET", f"/apis/{GROUP}/v1"))["resources"]
    assert [entry["categories"] for entry in served if entry["name"] == "sites"] == [["web"]]


def test_descriptions_map_types_and_deprecation():
    (version,) = crd_for([Site])["spec"]["versions"]
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    assert (spec["host"]["description"], spec["labels"]["x-kubernetes-map-type"]) == ("Where it is served.", "atomic")
    assert (version["deprecated"], version["deprecationWarning"]) == (True, "use v2")


def kind(version="v1", annotation=int, **options):
    @resource(f"{GROUP}/{version}", **options)
    class Thing(Resource):
        spec: annotation

    return Thing


@pytest.mark.parametrize(
    ("model", "problem"),
    [
        (kind(annotation=Annotated[list[Page], ListMap("name")]), "no field 'name'"),
        (kind(annotation=Annotated[list[SiteSpec], ListMap("zones")]), "is no scalar"),
        (kind(annotation=Annotated[list[Condition], ListMap("observed_generation")]), "may be absent"),
        (kind(annotation=Annotated[list[str], ListMap("name")]), "a list of models"),
        (kind(annotation=Annotated[list[Page], ListType("set")]), "items of a set"),
        (kind(annotation=Annotated[str, MapType("atomic")]), "MapType is for a dict"),
        (kind(annotation=Page, selectable=[".spec.page_name"]), "no 'page_name' there"),
        (kind(annotation=Page, scale=Scale(".spec.pageName", ".status.size")), "of type integer"),
        (kind(deprecated="two\nlines"), "one line"),
    ],
)
def test_a_mistake_is_named(model, problem):
    with pytest.raises(ConfigError, match=f"Thing.*{problem}"):
        crd_for([model])


def test_versions_that_differ_need_a_conversion():
    old, new = kind("v1", Hosted, storage=True), kind("v2", Page)
    with pytest.raises(ConfigError, match=r"v2 differs from its storage version v1 in .*spec\.host.*Conversion"):
        crd_for([old, new])
    spec = crd_for([old, new], converted=[new])["spec"]
    assert [(version["name"], version["storage"]) for version in spec["versions"]] == [("v2", False), ("v1", True)]
    assert "conversion" not in crd_for([kind(), kind("v2", Annotated[int, Meta(description="New.")])])["spec"]
    with pytest.raises(ConfigError, match="each have storage=True"):
        crd_for([old, kind("v2", storage=True)])


class Observed(SiteStatus):
    observed_generation: Annotated[int, Meta(ge=0)] | None = None


@pytest.mark.parametrize(
    ("status_class", "chosen", "columns", "state"),
    [
        (SiteStatus, "Ready", ["Size", "Ready", "Age"], "InProgress"),
        (Observed, "Ready", ["Size", "Ready", "Age"], "InProgress"),
        (SiteStatus, "Synced", ["Size", "Synced", "Age"], "InProgress"),
        (SiteStatus, None, ["Size", "Age"], "Current"),
    ],
)
async def test_an_object_that_was_never_reconciled_does_not_look_healthy(kube, status_class, chosen, columns, state):
    @resource(f"{kube.namespace}.{GROUP}/v1", columns=[Column("Size", ".status.replicas")])
    class Fresh(Resource):
        status: status_class = field(default_factory=status_class)

    crd = crd_for([Fresh], ready_conditions={} if chosen == "Ready" else {Fresh: chosen})
    assert [column["name"] for column in crd["spec"]["versions"][0]["additionalPrinterColumns"]] == columns
    await kube.apply(crd)
    created = await kube.client.create(to_dict(Fresh()) | {"metadata": {"name": "a"}})
    assert health_of(created).state == health_of(await kube.client.get(Fresh, "a")).state == state
