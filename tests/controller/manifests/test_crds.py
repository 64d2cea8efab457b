import dataclasses
import enum
import http.client
import json
import ssl
import time
import uuid
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import pytest
from msgspec import Meta

from trimtab.controller.manifests.crds import BUILT_IN_GROUPS, crd_for, crds_for
from trimtab.controller.manifests.files import dump_manifests
from trimtab.kubeapi import (
    Column,
    Condition,
    ConfigError,
    Model,
    Quantity,
    Resource,
    Unstructured,
    field,
    from_dict,
    resource,
)
from trimtab.kubeapi.builtin import apps_v1, core_v1, networking_v1
from trimtab.kubeapi.resources import kind_of

GROUP = "crds.trimtab.test"


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Tree(Model):
    value: int
    children: list["Tree"] = []


class Retry(Model):
    limit: int = 3


class GearSpec(Model):
    """What a gear should be."""

    teeth: Annotated[int, Meta(ge=3, lt=100, description="How many teeth.", examples=[12])]
    ratio: Annotated[float, Meta(gt=0, le=1)] | None = None
    step: Annotated[int, Meta(multiple_of=5)] | None = None
    code: Annotated[str, Meta(pattern="^[a-z]+$", min_length=2, max_length=4)] = ""
    url: str | None = field(default=None, name="tarballURL")
    mode: Literal["fast", "slow"] = "slow"
    level: Literal[1, 2, "max"] | None = None
    colour: Colour = Colour.RED
    paused: bool = False
    retry: Retry = field(default_factory=Retry)
    zones: list[str] = field(default_factory=lambda: ["a"])
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    since: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    day: date | None = None
    id: uuid.UUID | None = None
    blob: bytes = b""
    size: Quantity = Quantity("1Gi")
    port: Annotated[int, Meta(ge=1)] | str | None = None
    count: int | Literal["auto", "a.b c"] | None = None
    number: int | float | None = None
    tags: Annotated[list[str], Meta(max_length=2)] = []
    unique: set[str] = set()
    gaps: list[Colour | None] = []
    weights: Annotated[dict[str, int], Meta(max_length=1)] = {}
    anything: Any = None
    values: dict[str, Any] = {}
    mixed: list[Any] = []
    tree: Tree | None = None
    even: Annotated[int, Meta(extra_json_schema={"x-kubernetes-validations": [{"rule": "self % 2 == 0"}]})] = 0
    volumes: list[core_v1.Volume] = []
    template: core_v1.PodTemplateSpec | None = None
    claims: list[core_v1.PersistentVolumeClaim] = []


class GearStatus(Model):
    phase: str = "New"
    conditions: list[Condition] = []


@resource(f"{GROUP}/v1", columns=[Column("Teeth", ".spec.teeth", "integer")], short_names=["gr"])
class Gear(Resource):
    spec: GearSpec
    status: GearStatus = field(default_factory=GearStatus)


@resource(f"{GROUP}/v1", kind="Gear", external=True)
class GearView(Resource):
    pass


def axle(version, **options):
    @resource(f"{GROUP}/{version}", **{"scope": "Cluster"} | options)
    class Axle(Resource):
        length: int = 1

    return Axle


@resource("crds-trimtab-test.k8s.io/v1", external=True)
class Foreign(Resource):
    spec: GearSpec
    status: GearStatus = field(default_factory=GearStatus)
    unsupported: tuple[int, str] | None = None


@resource(f"{GROUP}/v1")
class Loose(Unstructured):
    pass


AXLES = [axle(version) for version in ("v1alpha1", "v2beta1", "v1", "other", "v2beta2")]
MODELS = [GearView, Gear, Gear, *AXLES, Foreign, Loose, core_v1.Pod, apps_v1.Deployment, networking_v1.Ingress]
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def path_of(model):
    kind = kind_of(model)
    return f"/apis/{kind.api_version}/{'namespaces/default/' if kind.namespaced else ''}{kind.plural}"


class Server:
    def __init__(self, plane):
        tls = ssl.create_default_context(cafile=plane.ca_file)
        self.connection = http.client.HTTPSConnection(plane.url.removeprefix("https://"), context=tls, timeout=60)
        self.token = plane.token

    def send(self, method, path, body=None, accept="application/json"):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/yaml", "Accept": accept}
        self.connection.request(method, path, body and dump_manifests([body]).encode(), headers)
        response = self.connection.getresponse()
        return response.status, response.read()

    def must(self, *args, **options):
        status, body = self.send(*args, **options)
        assert status < 300, body
        return json.loads(body)

    def create(self, model, *, dry_run=True, **content):
        kind = kind_of(model)
        obj = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"generateName": "a-"}, **content}
        status, body = self.send("POST", f"{path_of(model)}?fieldValidation=Strict{'&dryRun=All' * dry_run}", obj)
        return status, json.loads(body)


@pytest.fixture(scope="module")
def server(control_plane):
    server = Server(control_plane)
    names = [
        server.must("POST", f"{CRDS}?fieldValidation=Strict", crd)["metadata"]["name"]
        for crd in crds_for(MODELS, stand_ins=True)
    ]
    deadline = time.monotonic() + 60
    while any(server.send("GET", path_of(model))[0] != 200 for model in (Gear, *AXLES, Foreign, Loose)):
        assert time.monotonic() < deadline, "the CRDs were not served"
        time.sleep(0.05)
    yield server
    for name in names:
        server.must("DELETE", f"{CRDS}/{name}")
    server.connection.close()


DEFAULTS = {
    "mode": "slow",
    "colour": "red",
    "paused": False,
    "retry": {"limit": 3},
    "zones": ["a"],
    "size": "1Gi",
    "even": 0,
}
CONTAINER = {
    "name": "a",
    "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    "livenessProbe": {"tcpSocket": {"port": 1}},
}


def test_only_constant_and_telling_defaults_are_filled_in(server):
    status, gear = server.create(Gear, spec={"teeth": 3, "mode": None, "level": None})
    assert (status, gear["spec"], gear["status"]["phase"]) == (201, {"teeth": 3, **DEFAULTS}, "New")


@pytest.mark.parametrize(
    "spec",
    [
        {"teeth": 99, "ratio": 1, "step": 10, "code": "ab", "tarballURL": "x", "mode": "fast", "colour": "blue"},
        {"since": "2024-01-02T03:04:05Z", "day": "2024-01-02", "id": str(uuid.UUID(int=1)), "blob": "aGk="},
        {"size": 5, "port": 80, "count": 2, "level": 2, "number": 1},
        {"size": "1.5e3", "port": "http", "count": "a.b c", "level": "max", "number": 1.5},
        {"tags": ["a", "a"], "unique": ["a", "b"], "gaps": ["red", None], "weights": {"a": 1}},
        {"anything": [{"a": 1}], "values": {"a": {"b": [None]}, "c": None}, "mixed": [1, None, {"a": "b"}]},
        {"tree": {"value": 1, "children": [{"value": 2, "children": [{"value": 3}]}]}},
        {"volumes": [{"name": "a", "emptyDir": {"sizeLimit": "1Gi"}}, {"name": "b", "configMap": {"name": "c"}}]},
        {"template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [CONTAINER]}}},
        {"claims": [{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"}}, {"spec": {}}]},
    ],
    ids=lambda spec: "-".join(spec),
)
def test_what_fits_the_model_is_kept(server, spec):
    status, gear = server.create(Gear, spec={"teeth": 3} | spec)
    assert status == 201, gear["message"]
    assert gear["spec"] == {"teeth": 3} | DEFAULTS | spec
    assert from_dict(gear, Gear).spec.teeth == gear["spec"]["teeth"]


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "teeth": [None, 2, 100, "3", 3.5],
        "ratio": [0, 1.1],
        "step": [7],
        "code": ["a", "abcde", "AB"],
        "url": ["not the wire name"],
        "mode": ["medium"],
        "level": [3, "min"],
        "colour": ["RED"],
        "paused": ["true"],
        "since": ["yesterday"],
        "day": ["2024-13-01"],
        "id": ["1"],
        "blob": ["not base64"],
        "size": ["1GB", "1e100", "1" * 129, 1.5],
        "port": [0, True, {}],
        "count": ["manual", "axb c"],
        "number": ["1"],
        "tags": [["a", "b", "c"], [1]],
        "unique": [["a", "a"]],
        "gaps": [["green"]],
        "weights": [{"a": "b"}, {"a": 1, "b": 2}],
        "values": [[]],
        "tree": [{}, {"value": 1, "children": [1]}],
        "even": [1],
        "volumes": [[{}], [{"name": "a", "emptyDirs": {}}]],
    }.items(),
)
def test_what_does_not_fit_is_refused(server, name, values):
    for value in values:
        status, refusal = server.create(Gear, spec={"teeth": 3, name: value})
        assert status in (400, 422), value
        assert f"spec.{name}" in refusal["message"]


def test_status_is_a_subresource_with_one_condition_of_each_type(server):
    ready = {"type": "Ready", "status": "True"}
    _, gear = server.create(Gear, dry_run=False, spec={"teeth": 3}, status={"phase": "Ignored"})
    assert gear["status"]["phase"] == "New"
    path = f"{path_of(Gear)}/{gear['metadata']['name']}/status"
    status, refusal = server.send("PUT", path, gear | {"status": {"conditions": [ready, ready | {"status": "False"}]}})
    assert (status, b"Duplicate value" in refusal) == (422, True)
    saved = server.must("PUT", path, gear | {"status": {"conditions": [ready]}})
    assert saved["status"] == {"phase": "New", "conditions": [ready]}


def test_columns_short_names_and_descriptions_are_served(server):
    server.create(Gear, dry_run=False, spec={"teeth": 41})
    table = server.must("GET", path_of(Gear), accept="application/json;as=Table;g=meta.k8s.io;v=v1")
    assert [column["name"] for column in table["columnDefinitions"]] == ["Name", "Teeth", "Ready", "Age"]
    assert 41 in [row["cells"][1] for row in table["rows"]]
    crd = server.must("GET", f"{CRDS}/gears.{GROUP}")
    assert crd["status"]["acceptedNames"]["shortNames"] == ["gr"]
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert spec["description"] == "What a gear should be."
    assert spec["properties"]["teeth"]["description"] == "How many teeth."


def test_every_version_is_served_and_the_highest_is_stored(server):
    _, created = server.create(AXLES[0], dry_run=False, length=7)
    assert [server.must("GET", f"{path_of(model)}/{created['metadata']['name']}")["length"] for model in AXLES] == [
        7
    ] * 5
    crd = server.must("GET", f"{CRDS}/axles.{GROUP}")
    assert (crd["spec"]["scope"], crd["status"]["storedVersions"]) == ("Cluster", ["v1"])
    assert [version["name"] for version in crd["spec"]["versions"]] == ["v1", "v2beta2", "v2beta1", "v1alpha1", "other"]
    assert not any("subresources" in version for version in crd["spec"]["versions"])


@pytest.mark.parametrize("model", [Foreign, Loose])
def test_a_stand_in_stores_anything_unchanged(server, model):
    misfit = {"spec": {"teeth": "many", "retry": {"unknown": [{"deep": None}]}}, "unknown": 1}
    _, stored = server.create(model, dry_run=False, **misfit, status={"phase": "Ignored"})
    assert {key: stored[key] for key in stored.keys() - {"apiVersion", "kind", "metadata"}} == misfit
    path = f"{path_of(model)}/{stored['metadata']['name']}/status"
    assert server.must("PUT", path, stored | {"status": {"conditions": 5}})["status"] == {"conditions": 5}


def test_built_in_and_external_kinds_are_left_out(server):
    assert [crd["spec"]["names"]["kind"] for crd in crds_for(MODELS, stand_ins=False)] == ["Axle", "Gear"]
    assert [crd["spec"]["names"]["kind"] for crd in crds_for(MODELS, stand_ins=True)] == [
        "Axle",
        "Foreign",
        "Gear",
        "Loose",
    ]
    services = server.must("GET", "/apis/apiregistration.k8s.io/v1/apiservices")["items"]
    label = "kube-aggregator.kubernetes.io/automanaged"
    built_in = {s["spec"].get("group", "") for s in services if s["metadata"].get("labels", {}).get(label) == "onstart"}
    assert "apps" in built_in
    assert built_in <= BUILT_IN_GROUPS


@dataclasses.dataclass
class Plain:
    value: int


@pytest.mark.parametrize(
    ("annotation", "default", "problem"),
    [
        (list[complex], None, "a model cannot hold a complex"),
        (tuple[int, str], None, "the type tuple has no schema"),
        (Plain, None, "derive it from Model"),
        (dict[int, str], None, "the keys of a map are strings"),
        (str | list[str], None, "the only unions"),
        (Tree | Retry, None, "Struct types must be tagged"),
        (Annotated[str, Meta(pattern="^(?!kube-)")], None, "Go's patterns have no look-around"),
        (Annotated[int, Meta(ge=1)], 0, "its default does not fit its type"),
        (Quantity, "lots", "its default does not fit its type"),
    ],
)
def test_an_unsupported_field_is_named(annotation, default, problem):
    class Inner(Model):
        fine: Tree | None = None
        odd_one: annotation = default

    @resource(f"{GROUP}/v1")
    class Outer(Resource):
        spec: list[Inner]

    with pytest.raises(ConfigError, match=rf"^no CRD can be made from Inner\.odd_one: .*{problem}"):
        crd_for([Outer])


class Branch(Model):
    more: list["Branch"] = []
    either: Tree | Retry | None = None


@resource(f"{GROUP}/v1")
class Recursive(Resource):
    spec: Branch


@resource(f"{GROUP}/v1")
class NeedsStatus(Resource):
    status: GearStatus


@resource(f"{GROUP}/v1")
class Unresolved(Resource):
    spec: "Nowhere"  # noqa: F821


@resource(f"{GROUP}/v1", kind="Gear")
class Rival(Resource):
    pass


@resource("nodot/v1")
class Dotless(Resource):
    pass


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([Recursive], r"Branch\.either: "),
        ([NeedsStatus], r"NeedsStatus\.status: a new object has no status"),
        ([Unresolved], "from Unresolved: name 'Nowhere' is not defined"),
        ([Gear, Rival], "Gear and .*Rival each define Gear"),
        ([Gear, AXLES[0]], "Gear and Axle differ in kind"),
        ([axle("v1"), axle("v2", scope="Namespaced")], "differ in scope"),
        ([axle("v1", plural="Axles")], "'Axles' cannot name a resource"),
        ([axle("v1", columns=[Column("Length", "length")])], "column 'Length' must start with a dot"),
        ([Dotless], "group needs a dot"),
        ([core_v1.Pod], "which is built in"),
    ],
)
def test_a_kind_that_the_server_would_refuse_is_explained(models, message):
    with pytest.raises(ConfigError, match=message):
        crd_for(models)
