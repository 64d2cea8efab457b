"""`VolumeManager` and the merge functions."""

import copy

import pytest

from tests.reconcilers.volume_overlay.objects import config_map, container, empty_dir, mount, secret, template
from trimtab.kubeapi import from_dict, to_dict
from trimtab.kubeapi.builtin.core_v1 import PodTemplateSpec, Volume
from trimtab.reconcilers.volume_overlay import (
    ContainerNotFound,
    VolumeConflict,
    VolumeError,
    VolumeManager,
    error_on_conflict,
    ignore_new,
    merge_config_map_items,
    override,
)

STRATEGIES = [override, ignore_new, error_on_conflict, merge_config_map_items]


def two_containers_and_an_init():
    containers = [container("app"), container("proxy", mount("own", "/data", subPath="x"))]
    return template(containers=containers, initContainers=[container("setup")])


def mounts_of(pod):
    everyone = pod["spec"]["containers"] + pod["spec"]["initContainers"]
    return {entry["name"]: [m["name"] for m in entry.get("volumeMounts", ())] for entry in everyone}


@pytest.mark.parametrize("merge", STRATEGIES)
@pytest.mark.parametrize("pod", [{}, {"spec": None}, {"spec": {"volumes": None}}])
def test_a_new_name_is_appended_under_every_strategy(merge, pod):
    pod = copy.deepcopy(pod)
    manager = VolumeManager(pod)
    manager.add_volume(empty_dir("a"), merge)
    manager.add_volume(empty_dir("b"), merge)
    assert pod == {"spec": {"volumes": [empty_dir("a"), empty_dir("b")]}}


@pytest.mark.parametrize(("merge", "kept"), [((), secret("b", "new")), ((ignore_new,), empty_dir("b", future=1))])
def test_a_merge_keeps_the_position_and_everything_else(merge, kept):
    pod = template(empty_dir("a", future=2), empty_dir("b", future=1), empty_dir("c"), future=3)
    VolumeManager(pod).add_volume(secret("b", "new"), *merge)
    assert pod == template(empty_dir("a", future=2), kept, empty_dir("c"), future=3)


def test_even_an_equal_volume_is_a_conflict():
    with pytest.raises(VolumeConflict, match="volume cache"):
        VolumeManager(template(empty_dir("cache"))).add_volume(empty_dir("cache"), error_on_conflict)


@pytest.mark.parametrize(
    ("current", "new", "merged"),
    [
        (config_map(("k", "a")), config_map(("j", "b"), source="other"), config_map(("j", "b"), source="other")),
        (config_map(("k", "a")), config_map(("j", "b"), ("k", "c")), config_map(("k", "a"), ("j", "b"), ("k", "c"))),
        (config_map(defaultMode=1), config_map(defaultMode=2, optional=True), config_map(defaultMode=1)),
        (config_map(), config_map(("k", "a")), config_map(("k", "a"))),
        (config_map(("k", "a")), config_map(), config_map(("k", "a"))),
        (config_map(("k", "a", 0o600)), config_map(("k", "a", 0o444)), config_map(("k", "a", 0o600))),
        (config_map(("k", "a", 0o444)), config_map(("k", "a", 0o600)), config_map(("k", "a", 0o600))),
        (config_map(("k", "a")), config_map(("k", "a", 0)), config_map(("k", "a", 0))),
        (config_map(("k", "a", 0)), config_map(("k", "a")), config_map(("k", "a", 0))),
        (config_map(("k", "a")), config_map(("k", "a")), config_map(("k", "a"))),
        (config_map(("k", "a"), ("k", "b")), config_map(("k", "b", 7)), config_map(("k", "a"), ("k", "b", 7))),
        (config_map(), config_map(("k", "a", 1), ("k", "a", 2)), config_map(("k", "a", 2))),
    ],
)
def test_merging_config_map_items(current, new, merged):
    arguments = copy.deepcopy((current, new))
    assert merge_config_map_items(current, new) == merged
    assert (current, new) == arguments


@pytest.mark.parametrize(
    ("current", "new", "problem"),
    [
        (empty_dir("conf"), config_map(), "the existing one has no configMap"),
        (config_map(), empty_dir("conf"), "the new one has no configMap"),
        (config_map(("k", "a.conf")), config_map(("x", "fine"), ("j", "a.conf")), "the path a.conf"),
        (config_map(), config_map(("k", "a.conf"), ("j", "a.conf")), "the path a.conf"),
    ],
)
def test_items_that_cannot_be_merged(current, new, problem):
    pod = template(copy.deepcopy(current))
    with pytest.raises(VolumeError, match=f"volume conf: {problem}") as raised:
        VolumeManager(pod).add_volume(new, merge_config_map_items)
    assert not isinstance(raised.value, VolumeConflict)
    assert pod == template(current)


def test_a_repeated_name_is_merged_everywhere_or_nowhere():
    pod = template(config_map(("k", "a")), empty_dir("conf"))
    with pytest.raises(VolumeError):
        VolumeManager(pod).add_volume(config_map(("j", "b")), merge_config_map_items)
    assert pod == template(config_map(("k", "a")), empty_dir("conf"))
    VolumeManager(pod).add_volume(secret("conf", "s"))
    assert pod == template(secret("conf", "s"), secret("conf", "s"))


@pytest.mark.parametrize("present", [(), (empty_dir("a"),)])
@pytest.mark.parametrize("returns_its_own", [False, True])
def test_nothing_is_shared_with_the_template(present, returns_its_own):
    pod, volume = template(*present), secret("a", "s")
    VolumeManager(pod).add_volume(volume, (lambda current, new: volume) if returns_its_own else override)
    volume["secret"]["secretName"] = "edited"
    assert pod == template(secret("a", "s"))


def test_a_custom_function_gets_copies_and_its_error_reaches_the_caller():
    def spoil(current, new):
        current["emptyDir"]["medium"] = new["secret"]["secretName"] = "spoilt"
        raise LookupError("mine")

    pod, volume = template(empty_dir("a")), secret("a", "s")
    with pytest.raises(LookupError, match="mine"):
        VolumeManager(pod).add_volume(volume, spoil)
    assert (pod, volume) == (template(empty_dir("a")), secret("a", "s"))


@pytest.mark.parametrize("result", [None, {}, empty_dir("renamed"), "cache"])
def test_a_custom_function_must_return_the_same_name(result):
    pod = template(empty_dir("cache"))
    with pytest.raises(VolumeError, match=r"volume cache: .* same name"):
        VolumeManager(pod).add_volume(empty_dir("cache"), lambda current, new: result)
    assert pod == template(empty_dir("cache"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, {"app": ["new"], "proxy": ["new"], "setup": []}),
        ([], {"app": ["new"], "proxy": ["new"], "setup": []}),
        (["setup", "setup"], {"app": [], "proxy": ["own"], "setup": ["new"]}),
        ("app", {"app": ["new"], "proxy": ["own"], "setup": []}),
    ],
)
def test_a_mount_goes_to_the_chosen_containers(names, expected):
    pod = two_containers_and_an_init()
    VolumeManager(pod).add_mount(mount("new", "/data"), containers=names)
    assert mounts_of(pod) == expected


def test_a_mount_is_known_by_its_exact_path_alone():
    pod = two_containers_and_an_init()
    VolumeManager(pod).add_mount(mount("own", "/data/"), error_on_conflict)
    VolumeManager(pod).add_mount(mount("new", "/data"), ignore_new)
    assert mounts_of(pod) == {"app": ["own", "new"], "proxy": ["own", "own"], "setup": []}
    app, proxy = pod["spec"]["containers"]
    assert app["volumeMounts"][0] is not proxy["volumeMounts"][1]


@pytest.mark.parametrize(
    ("merge", "names", "error", "message"),
    [
        (error_on_conflict, None, VolumeConflict, "container proxy: .* at /data"),
        (merge_config_map_items, None, VolumeError, "container proxy: .* no configMap"),
        (lambda current, new: mount("new", "/moved"), None, VolumeError, "container proxy: .* same mountPath"),
        (override, ["app", "sidecar"], ContainerNotFound, "no container sidecar: choose from app, proxy, setup"),
    ],
)
def test_a_mount_that_fails_changes_no_container(merge, names, error, message):
    pod = two_containers_and_an_init()
    with pytest.raises(error, match=message):
        VolumeManager(pod).add_mount(mount("new", "/data"), merge, containers=names)
    assert pod == two_containers_and_an_init()


def test_an_entry_needs_its_identity():
    with pytest.raises(VolumeError, match="a volume has no name"):
        VolumeManager({}).add_volume({"emptyDir": {}})
    with pytest.raises(VolumeError, match="a mount of volume a has no mountPath"):
        VolumeManager({}).add_mount({"name": "a"})


def test_models_go_in_and_out_by_to_dict_and_from_dict():
    model = from_dict(template(future=1), PodTemplateSpec)
    with pytest.raises(TypeError, match="to_dict"):
        VolumeManager(model)
    manager = VolumeManager(pod := to_dict(model))
    with pytest.raises(TypeError, match="to_dict"):
        manager.add_volume(Volume(name="a"))
    manager.add_volume(empty_dir("a"))
    assert to_dict(from_dict(pod, PodTemplateSpec)) == template(empty_dir("a"), future=1)
