"""The plan for a workload and its record. A function that fills in one default stands for the dry run."""

import asyncio
import copy
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reconcilers.volume_overlay.objects import config_map, container, empty_dir, mount, overlay, secret, template
from trimtab.kubeapi import ApiError, from_dict, to_dict
from trimtab.reconcilers.volume_overlay import (
    VolumeError,
    VolumeManager,
    VolumeOverlay,
    ignore_new,
    merge_config_map_items,
    override,
)
from trimtab.reconcilers.volume_overlay.entries import entries_of, with_entries
from trimtab.reconcilers.volume_overlay.laying import MAX_ENTRIES
from trimtab.reconcilers.volume_overlay.planning import make_plan
from trimtab.reconcilers.volume_overlay.record import format_record, parse_record, says
from trimtab.reconcilers.volume_overlay.status import Outcome, set_outcome


async def server(pod):
    pod = copy.deepcopy(pod)
    volumes = pod["spec"].get("volumes", ())
    for volume in volumes:
        volume.get("secret", {}).setdefault("defaultMode", 420)
    if unknown := {entry["name"] for entry in entries_of(pod).values()} - {volume["name"] for volume in volumes}:
        raise ApiError(f"Not found: {sorted(unknown)}", code=422)
    return pod


def plan(pod, annotation, *overlays, claims=frozenset(), dry_run=server):
    """The new template, the new annotation and the outcomes."""
    before = copy.deepcopy(pod)
    specs = [from_dict(entry, VolumeOverlay).spec for entry in overlays]
    made = asyncio.run(make_plan(pod, parse_record(annotation), claims, specs, dry_run))
    assert pod == before
    return with_entries(pod, made.entries), format_record(made.record), made.outcomes


def reasons(outcomes):
    return [outcome.reason for outcome in outcomes]


def app(*mounts, **options):
    return [container("app", *mounts, **options)]


def test_the_record_has_the_servers_form_of_what_changed():
    own = template(empty_dir("own"), empty_dir("certs"), containers=app(mount("own", "/a")))
    wanted = overlay(volumes=[secret("certs", "ca"), empty_dir("own"), empty_dir("new")], mounts=[mount("new", "/a")])
    _, annotation, outcomes = plan(own, None, wanted)
    assert json.loads(annotation) == {
        "volumes": {
            "certs": {"original": empty_dir("certs"), "applied": secret("certs", "ca", defaultMode=420)},
            "new": {"applied": empty_dir("new")},
        },
        "mounts": {"app": {"/a": {"original": mount("own", "/a"), "applied": mount("new", "/a")}}},
    }
    assert outcomes == [("Applied", "applied to Deployment web")]


def test_what_the_owner_has_already_is_not_recorded():
    own = template(secret("certs", "ca", defaultMode=420))
    assert plan(own, None, overlay(volumes=[secret("certs", "ca")]))[:2] == (own, None)


def test_an_overlay_that_changes_nothing_needs_no_dry_run():
    own = template(empty_dir("a"))
    assert reasons(plan(own, None, overlay(volumes=[empty_dir("a")]), overlay(), dry_run=None)[2]) == ["Applied"] * 2


def test_live_entries_keep_their_order_and_new_ones_follow():
    _, annotation, _ = plan(template(), None, overlay(volumes=[empty_dir("x"), empty_dir("y")]))
    live = template(empty_dir("y"), empty_dir("own"), empty_dir("x"))
    pod, _, _ = plan(live, annotation, overlay(volumes=map(empty_dir, "bxay")))
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["y", "own", "x", "b", "a"]


@pytest.mark.parametrize("edited", [template(), template(empty_dir("a", medium="Memory", sizeLimit="1Gi"))])
def test_the_owners_edit_becomes_the_base(edited):
    ours = overlay(volumes=[empty_dir("a", medium="Memory")])
    laid, annotation, _ = plan(template(empty_dir("a")), None, ours)
    repaired, annotation, _ = plan(edited, annotation, ours)
    assert repaired == laid
    assert plan(repaired, annotation)[:2] == (edited, None)


def test_the_change_to_a_container_that_has_gone_is_forgotten():
    _, annotation, _ = plan(template(empty_dir("a")), None, overlay(mounts=[mount("a", "/a")]))
    renamed = template(empty_dir("a"), containers=[container("other")])
    assert plan(renamed, annotation)[:2] == (renamed, None)


@pytest.mark.parametrize(("claims", "restored"), [(set(), []), ({"own"}, [mount("own", "/a")])])
def test_a_mount_comes_back_only_if_its_volume_is_still_there(claims, restored):
    own = template(empty_dir("own"), containers=app(mount("own", "/a")))
    pod, annotation, _ = plan(own, None, overlay(volumes=[empty_dir("new")], mounts=[mount("new", "/a")]))
    del pod["spec"]["volumes"][0]
    assert plan(pod, annotation, claims=claims)[:2] == (template(containers=app(*restored)), None)


@pytest.mark.parametrize(
    "use",
    [
        {"containers": app(mount("cache", "/c"))},
        {"containers": app(volumeDevices=[{"name": "cache", "devicePath": "/dev/c"}])},
        {"initContainers": [container("setup", mount("cache", "/c"))]},
    ],
)
def test_a_volume_that_the_owner_uses_is_held(use):
    ours = overlay(volumes=[empty_dir("cache")], strategy="ErrorOnConflict")
    _, annotation, _ = plan(template(), None, ours)
    live = template(empty_dir("cache"), **use)
    assert plan(live, annotation, ours) == (live, annotation, [("Applied", "applied to Deployment web")])
    assert plan(live, annotation)[:2] == (live, annotation)
    assert reasons(plan(live, annotation, overlay(volumes=[empty_dir("other")]))[2]) == ["Applied"]
    assert plan(live, annotation, claims={"cache"})[:2] == (template(**use), None)
    assert plan(template(empty_dir("cache")), annotation)[:2] == (template(), None)


@pytest.mark.parametrize(
    ("failing", "reason", "named"),
    [
        (overlay(volumes=[empty_dir("x"), empty_dir("own")], strategy="ErrorOnConflict"), "Conflict", "volume own"),
        (overlay(volumes=[empty_dir("x"), empty_dir("own")], strategy="MergeConfigMapItems"), "Conflict", "volume own"),
        (overlay(volumes=[empty_dir("x")], mounts=[(mount("x", "/x"), ["nope"])]), "ContainerNotFound", "nope"),
        (overlay(volumes=[empty_dir("x")], mounts=[mount("ghost", "/x")]), "Rejected", "ghost"),
        (overlay(volumes=[empty_dir("x")] * (MAX_ENTRIES + 1)), "Rejected", f"more than {MAX_ENTRIES}"),
    ],
)
def test_a_failed_overlay_is_withdrawn_and_the_next_goes_on(failing, reason, named):
    pod, annotation, _ = plan(template(empty_dir("own")), None, overlay(volumes=[empty_dir("x")]))
    pod, _, outcomes = plan(pod, annotation, failing, overlay(volumes=[empty_dir("next")]))
    assert reasons(outcomes) == [reason, "Applied"]
    assert named in outcomes[0].message
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["own", "next"]


def test_an_entry_that_the_server_drops_is_rejected():
    async def dropping(pod):
        return template()

    _, annotation, [outcome] = plan(template(), None, overlay(volumes=[empty_dir("odd")]), dry_run=dropping)
    assert (annotation, outcome.reason) == (None, "Rejected")
    assert "volume odd" in outcome.message


def refusing(code):
    async def dry_run(pod):
        raise ApiError("a" * 100 + "b" * 500, code=code)

    return dry_run


@pytest.mark.parametrize("code", [400, 403, 422])
def test_a_refusal_is_quoted_by_its_end(code):
    outcomes = plan(template(), None, overlay(volumes=[empty_dir("a")]), dry_run=refusing(code))[2]
    assert outcomes == [("Rejected", "b" * 500)]


@pytest.mark.parametrize("code", [401, 404, 409, 429, 500])
def test_any_other_failure_ends_the_plan(code):
    with pytest.raises(ApiError):
        plan(template(), None, overlay(volumes=[empty_dir("a")]), dry_run=refusing(code))


@pytest.mark.parametrize(
    "annotation",
    [
        "",
        "not json",
        "null",
        "[]",
        "{}",
        '{"volumes": 5}',
        '{"volumes": {"a": {}}}',
        '{"volumes": {"a": {"applied": {"name": "a"}, "orignal": {"name": "a"}}}}',
        '{"volumes": {"a": {"applied": {"name": "a"}, "original": {"name": "b"}}}}',
        '{"mounts": {"app": {"/a": {"applied": {"name": [], "mountPath": "/a"}}}}}',
        pytest.param('{"volumes": {"a": {"applied": {"x": ' + "[" * 100_000, id="deep"),
    ],
)
def test_an_annotation_of_another_shape_is_an_empty_record_to_be_removed(annotation):
    assert parse_record(annotation) == {}
    assert not says(annotation, {})


def test_an_annotation_is_compared_as_json():
    spaced = '{ "volumes": {"a": {"applied": {"name": "a", "emptyDir": {}}}} }'
    record = parse_record(spaced)
    assert says(spaced, record)
    assert says(None, {})
    assert not any(says(other, record) for other in (None, "junk", spaced[:-1] + ', "mounts": {}}'))


def test_the_status_moves_its_time_only_with_readiness_and_tells_new_failures():
    subject, start = from_dict(overlay(generation=3), VolumeOverlay), datetime(2030, 1, 1, tzinfo=UTC)
    steps = [("Conflict", "a"), ("Conflict", "a"), ("Conflict", "b"), ("Rejected", "b"), ("Applied", "c")]
    seen = []
    for second, step in enumerate([*steps, ("Conflict", "x" * 40_000), ("Conflict", "x" * 40_000)]):
        is_new = set_outcome(subject, Outcome(*step), start + timedelta(seconds=second))
        seen.append((is_new, subject.status.conditions[0].last_transition_time.second))
    assert seen == [(True, 0), (False, 0), (True, 0), (True, 0), (False, 4), (True, 5), (False, 5)]
    condition = {"type": "Ready", "status": "False", "reason": "Conflict", "message": "x" * 32768}
    assert to_dict(subject.status) == {
        "observedGeneration": 3,
        "conditions": [condition | {"observedGeneration": 3, "lastTransitionTime": "2030-01-01T00:00:05Z"}],
    }


NAMES, PATHS = st.sampled_from(["a", "b", "conf"]), st.sampled_from(["/x", "/y", "/z"])
UNKNOWN = st.sampled_from([{}, {"future": {"list": [1, {"deep": None}]}}, {"future": "text"}])
ITEMS = st.lists(st.tuples(st.sampled_from("kj"), st.sampled_from("pq"), st.integers(0, 2)), max_size=2)
SOURCES = st.one_of(
    st.builds(empty_dir, NAMES), st.builds(secret, NAMES, st.sampled_from("st")), ITEMS.map(lambda i: config_map(*i))
)
VOLUMES = st.builds(dict.__or__, SOURCES, UNKNOWN)
MOUNTS = st.builds(dict.__or__, st.builds(mount, NAMES, PATHS), UNKNOWN)


@st.composite
def templates(draw):
    volumes = draw(st.lists(VOLUMES, unique_by=lambda volume: volume["name"]))
    names = {volume["name"] for volume in volumes}
    app, proxy, setup = (
        container(name, *(m for m in mounts if m["name"] in names), **draw(UNKNOWN))
        for name in ("app", "proxy", "setup")
        for mounts in [draw(st.lists(MOUNTS, unique_by=lambda entry: entry["mountPath"]))]
    )
    return template(*volumes, containers=[app, proxy], initContainers=[setup], **draw(UNKNOWN)) | draw(UNKNOWN)


@st.composite
def overlays(draw):
    chosen = st.sampled_from([[], [], ["proxy"], ["setup", "app"], ["nope"]])
    made = overlay("any", draw(st.lists(VOLUMES, max_size=3)), draw(st.lists(st.tuples(MOUNTS, chosen), max_size=2)))
    strategies = ["Override", "Override", "IgnoreNew", "ErrorOnConflict"]
    for entry in made["spec"]["volumes"]:
        entry["strategy"] = draw(st.sampled_from([*strategies, "MergeConfigMapItems"]))
    for entry in made["spec"]["volumeMounts"]:
        entry["strategy"] = draw(st.sampled_from(strategies))
    return made


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(templates(), st.lists(st.lists(overlays(), max_size=3), min_size=1, max_size=3))
def test_any_history_of_overlays_rests_depends_only_on_the_last_and_comes_off(own, history):
    pod, annotation = own, None
    for current in history:
        pod, annotation, outcomes = plan(pod, annotation, *current)
        assert plan(pod, annotation, *current) == (pod, annotation, outcomes)
        direct, direct_annotation, _ = plan(own, None, *current)
        assert (entries_of(pod), annotation) == (entries_of(direct), direct_annotation)
    assert plan(pod, annotation)[:2] == (own, None)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(templates(), templates(), st.lists(overlays(), min_size=1, max_size=3))
def test_whatever_the_owner_writes_meanwhile_stays_valid_and_comes_back(first, second, current):
    _, annotation, _ = plan(first, None, *current)
    ours = {slot for slot, change in parse_record(annotation).items() if entries_of(second).get(slot) == change.applied}
    pod, annotation, _ = plan(second, annotation, *current)
    asyncio.run(server(pod))
    pod, _, _ = plan(pod, annotation)
    asyncio.run(server(pod))
    theirs = {slot: entry for slot, entry in entries_of(second).items() if slot not in ours}
    assert {slot: entry for slot, entry in entries_of(pod).items() if slot not in ours} == theirs


items = st.tuples(st.sampled_from("ab"), st.sampled_from("pqr"), st.sampled_from([0, 256, 420]))
sources = st.builds(
    lambda listed, name: config_map(*listed, source=name), st.lists(items, max_size=2), st.sampled_from("st")
)
FUNCTIONS = {"Override": override, "IgnoreNew": ignore_new, "MergeConfigMapItems": merge_config_map_items}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(sources, st.lists(st.tuples(st.sampled_from([*FUNCTIONS, *["MergeConfigMapItems"] * 4]), sources), max_size=5))
def test_an_overlay_gives_what_the_library_gives_call_by_call(own, steps):
    wanted, expected = overlay(), template(copy.deepcopy(own))
    wanted["spec"]["volumes"] = [{"strategy": strategy, "volume": volume} for strategy, volume in steps]
    try:
        for strategy, volume in steps:
            VolumeManager(expected).add_volume(volume, FUNCTIONS[strategy])
    except VolumeError as error:
        assert plan(template(own), None, wanted)[2] == [("Conflict", str(error))]  # noqa: PT017
    else:
        assert plan(template(own), None, wanted)[0] == expected


def test_of_two_items_at_one_path_the_last_counts():
    own = template(config_map(("old", "p"), ("new", "p", 256)))
    pod, _, _ = plan(own, None, overlay(volumes=[config_map(("new", "p", 288))], strategy="MergeConfigMapItems"))
    assert pod["spec"]["volumes"] == [config_map(("old", "p"), ("new", "p", 288))]


@pytest.mark.parametrize(
    ("mounts", "limit"),
    [([mount("own", f"/{n}") for n in range(51)], "5000 entries"), ([mount("own", "/" * 11_000)], "1 MiB")],
)
def test_a_mount_counts_once_for_each_container(mounts, limit):
    own = template(empty_dir("own"), containers=[container(f"c{n}") for n in range(100)])
    (outcome,) = plan(own, None, overlay(mounts=mounts))[2]
    assert (outcome.reason, limit in outcome.message) == ("Rejected", True)
