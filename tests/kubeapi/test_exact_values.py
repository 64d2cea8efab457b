"""What is written is what is stored, or it is refused by name."""

import dataclasses
import json
import math
import random
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import pytest

from trimtab.kubeapi import (
    Condition,
    Conflict,
    DecodeError,
    EncodeError,
    Meta,
    Model,
    ObjectMeta,
    Resource,
    Unstructured,
    field,
    from_dict,
    resource,
    set_condition,
    to_dict,
)
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, ResourceRequirements, Secret
from trimtab.kubeapi.codec import document_of
from trimtab.kubeapi.layout import unreadable_field
from trimtab.kubeapi.status import differs, stored_status
from trimtab.kubeapi.updates import desired_content, desired_status, exact_patch


def status_edited(obj):
    return differs(stored_status(obj), desired_status(obj))


class ReleaseSpec(Model):
    values: Any = None
    ratio: float | None = None
    not_after: datetime | None = None
    interval: timedelta | None = None
    resources: ResourceRequirements | None = None


class ReleaseStatus(Model):
    count: int = 0
    extra: dict[str, Any] = {}
    conditions: list[Condition] = []


@resource("exact.trimtab.test/v1")
class Release(Resource):
    spec: ReleaseSpec = field(default_factory=ReleaseSpec)
    status: ReleaseStatus = field(default_factory=ReleaseStatus)


@resource("exact.trimtab.test/v1", kind="Release")
class LooseRelease(Unstructured):
    pass


def patch_of(obj):
    stored = document_of(obj).content
    return exact_patch(stored, desired_content(obj, stored), resource_version=stored["metadata"]["resourceVersion"])


def read(model=Release, **content):
    header = to_dict(model()) | {"metadata": {"name": "r", "resourceVersion": "7", "labels": {"a": "b"}}}
    return from_dict(header | content, model)


def random_json(rng, depth=3):
    shape = rng.choice("lddds") if depth else "s"
    if shape == "s":
        return rng.choice([None, None, 1, True, "a", 1.5])
    items = {key: random_json(rng, depth - 1) for key in rng.sample(["a", "b", "~/"], rng.randint(0, 3))}
    return items if shape == "d" else list(items.values())


async def test_the_server_stores_exactly_what_a_patch_was_made_for(kube):
    await kube.install_crds(Release)
    release, rng, types = await kube.client.create(Release(metadata=ObjectMeta(name="r"))), random.Random(1), set()
    for step in range(40):
        release.spec.values = wanted = {"v": random_json(rng)}
        release.metadata.labels = {"step": str(step)} if step % 3 else {}
        patch, stale = patch_of(release), release
        types.add(patch.type)
        release = await kube.client.patch(release, patch.body, type=patch.type)
        assert json.dumps(release.spec.values, sort_keys=True) == json.dumps(wanted, sort_keys=True)
        assert release.metadata.labels == stale.metadata.labels
        with pytest.raises(Conflict):
            await kube.client.patch(stale, patch.body, type=patch.type)
    assert types == {"merge", "json"}


def test_none_removes_where_it_cannot_be_a_value():
    config = read(ConfigMap, data={"a": "1", "b": "2"})
    config.data["a"] = config.metadata.labels["a"] = None
    assert patch_of(config).body == {"data": {"a": None}, "metadata": {"labels": {"a": None}, "resourceVersion": "7"}}
    loose = read(LooseRelease, spec={"ratio": 1, "values": {}})
    loose["spec"]["ratio"] = loose["spec"]["absent"] = loose["spec"]["values"]["probe"] = None
    assert patch_of(loose).body[0] == {"op": "add", "path": "/spec", "value": {"values": {"probe": None}}}


def test_stored_spellings_are_read_and_cause_no_write():
    limits = {"cpu": 1, "gpu": 0.5, "memory": "1Gi"}
    spec = {"notAfter": "9999-12-31T23:59:59.999999999Z", "interval": "90m", "resources": {"limits": limits}}
    release = read(spec=spec | {"ratio": None, "values": [None, 10**19]})
    assert release.spec.not_after == datetime.max.replace(tzinfo=UTC)
    assert release.spec.interval == timedelta(minutes=90)
    assert release.spec.resources.limits == {"cpu": "1", "gpu": "0.5", "memory": "1Gi"}
    assert patch_of(release) is None
    release.spec.resources.limits["cpu"] = "2"
    assert patch_of(release).body["spec"] == {"resources": {"limits": {"cpu": "2"}}}


@pytest.mark.parametrize(
    ("text", "seconds", "written"),
    [
        ("0", 0, "0s"),
        ("1.5h", 5400, "1h30m"),
        ("-250ms", -0.25, "-250ms"),
        ("48h0m0s", 172800, "48h"),
        ("PT5S", 5, "5s"),
    ],
)
def test_durations_are_written_as_go_reads_them(text, seconds, written):
    interval = from_dict({"interval": text}, ReleaseSpec).interval
    assert (interval.total_seconds(), to_dict(ReleaseSpec(interval=interval))) == (seconds, {"interval": written})


def test_a_wrong_duration_is_named():
    with pytest.raises(DecodeError, match=r"spec\.interval: Expected a duration such as 1h30m"):
        read(spec={"interval": "soon"})


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        (math.nan, " is nan"),
        ({-math.inf}, r"\[0\] is -inf"),
        ("pass\udcffword", " holds a lone surrogate"),
        ({"\udcff": 1}, " holds a lone surrogate"),
        (2**63 + 1, " is an integer of more than 64 bits"),
        (10**400, " is an integer of more than 64 bits"),
        (object(), " holds a object"),
        ({None: 1}, " has a key of type NoneType"),
        ({1: 1, "1": 2}, " has two keys"),
        (timedelta.max, " is longer than"),
        (LOOP, r"(\[0\])+ contains itself"),
    ],
    ids=range(11),
)
def test_what_cannot_be_stored_is_refused_by_name(value, problem):
    release = Release(metadata=ObjectMeta(name="r"), spec=ReleaseSpec(values={"a": [0, value]}))
    with pytest.raises(EncodeError, match=rf"^Release r: spec\.values\.a\[1\]{problem}"):
        to_dict(release)


def test_a_refusal_does_not_quote_a_secret():
    with pytest.raises(EncodeError, match=r"stringData\.key") as raised:
        to_dict(Secret(string_data={"key": "hunter2\udcff"}))
    assert "hunter2" not in f"{raised.value} {raised.value!r}"


@pytest.mark.parametrize(
    ("edit", "edited"),
    [
        (lambda release: None, False),
        (lambda release: setattr(release.spec, "ratio", 2), False),
        (lambda release: set_condition(release.status.conditions, "Ready", True, reason="Up"), False),
        (lambda release: set_condition(release.status.conditions, "Ready", True, reason="Still"), True),
        (lambda release: setattr(release.status, "count", 0), True),
        (lambda release: release.status.extra.update(on=1), False),
        (lambda release: release.status.extra.update(on=True), True),
        (lambda release: release.status.extra.update(other=None), True),
        (lambda release: release.status.extra.pop("off"), True),
        (lambda release: release.status.conditions.clear(), True),
    ],
)
def test_an_edit_to_the_status_is_noticed(edit, edited):
    ready = {"type": "Ready", "status": "True", "reason": "Up", "lastTransitionTime": "2024-01-01T01:00:00+01:00"}
    release = read(status={"extra": {"on": 1, "off": None}, "conditions": [ready], "undeclared": 1})
    edit(release)
    assert status_edited(release) is edited


@pytest.mark.parametrize("model", [Release, LooseRelease, ConfigMap])
@pytest.mark.parametrize("content", [{}, {"status": {}}, {"status": None}])
def test_an_absent_status_is_not_edited(model, content):
    assert not status_edited(read(model, **content))


def test_an_object_with_too_many_values_is_a_misfit():
    @resource("example.com/v1", max_values=20)
    class Small(Resource):
        items: list[Any] = []

    assert from_dict({"items": [{}] * 18}, Small).items == [{}] * 18
    with pytest.raises(DecodeError, match="has more than 20 values"):
        from_dict({"items": [{}] * 19}, Small)


@dataclasses.dataclass
class Plain:
    size: int = 0


class Foreign:
    pass


@pytest.mark.parametrize(
    ("annotation", "problem"),
    [
        (list[Plain], "a Plain, which would lose"),
        (dict[str, Foreign] | None, "cannot hold a Foreign"),
        (ReleaseSpec | ReleaseStatus, "must be tagged"),
        (Annotated[int | None, Meta(ge=0)], r"Write Annotated\[T, Meta"),
        (Annotated[ReleaseSpec, Meta(ge=0)], "numeric"),
    ],
)
def test_a_field_that_no_model_can_hold_is_named(annotation, problem):
    class Inner(Model):
        odd_one: annotation

    class Outer(Resource):
        spec: Inner | None = None

    assert re.match(rf"Inner\.odd_one: .*{problem}", unreadable_field(Outer))
    assert unreadable_field(Release) is None
