"""The decisions, without a server."""

from datetime import UTC, datetime

import pytest

from trimtab.kubeapi import ObjectMeta, from_dict, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.volume_class.bound import bound_record, only_match, public_key, public_key_of
from trimtab.reconcilers.volume_class.condition import MAX_MESSAGE, Unresolvable, with_outcome
from trimtab.reconcilers.volume_class.installation import CONFIG_NAMES, installation_size
from trimtab.reconcilers.volume_class.kinds import (
    CLASS_LABEL,
    MANAGED_LABEL,
    PROJECT_LABEL,
    PUBLIC_NAME_LABEL,
    AppCondition,
    Offer,
    PersistentVolume,
    Volume,
    VolumeClass,
)
from trimtab.reconcilers.volume_class.unbound import completed, default_class, offer_of, stated


def volume_class(name, **fields):
    return from_dict({"metadata": {"name": name}, **fields}, VolumeClass)


def test_the_default_is_the_only_candidate():
    assert default_class([]) is None
    assert default_class([volume_class("a")]) == "a"
    with pytest.raises(Unresolvable, match="a, b, c"):
        default_class([volume_class(name) for name in "cab"])


def full(tag, size):
    return {"class": tag, "size": size, "accessModes": [tag]}


RECORD, BINDING, REQUEST = full("record", "1G"), full("binding", "2G"), full("request", "3G")
BLANK = {"class": "", "size": "", "accessModes": []}
CLASS = volume_class("c", size={"default": "4G", "max": "1"}, allowedAccessModes=["z", "a"])


@pytest.mark.parametrize(
    ("sources", "default", "offering", "legacy", "expected"),
    [
        ((RECORD, BINDING, REQUEST), "d", CLASS, "5G", RECORD | {"size": "2G"}),
        ((RECORD, {}, REQUEST), "d", CLASS, "5G", RECORD | {"size": "3G"}),
        ((RECORD, BLANK, BLANK), "d", CLASS, "5G", RECORD),
        ((BLANK, BINDING, REQUEST), "d", CLASS, "5G", BINDING),
        (({}, {}, REQUEST), "d", CLASS, "5G", REQUEST),
        ((BLANK, BLANK, BLANK), "d", CLASS, "5G", {"class": "d", "size": "4G", "accessModes": ["z", "a"]}),
        (({}, {}, {}), "d", volume_class("d"), "5", {"class": "d", "size": "5G"}),
        (({}, {}, {"class": "unknown"}), "d", None, "", {"class": "unknown"}),
        (({"size": "bad"}, {"size": "2G"}, {"size": "bad"}), None, None, "bad", {"size": "2G"}),
    ],
)
def test_each_field_takes_the_first_source_that_is_set(sources, default, offering, legacy, expected):
    volume = stated(*(from_dict(source, Volume) for source in sources), default)
    assert to_dict(completed("data", volume, offer_of(offering), legacy)) == expected


def size_of(size):
    return completed("data", Volume(size=size), Offer(), None).size


@pytest.mark.parametrize("size", ["7", "0", "999999", "0000007", "+7", "-7", 7, 0])
def test_a_small_whole_number_means_gigabytes(size):
    assert size_of(size) == f"{size}G"


@pytest.mark.parametrize("size", ["1000000", "1.5", "7.", ".5Gi", "1024Mi", "1e3", "1E-400", "7E", "9" * 5000], ids=len)
def test_any_other_size_is_copied_as_written(size):
    assert size_of(size) == size


@pytest.mark.parametrize("size", ["big", "10GB", "1K", " 7", "7\n", "1G\n", "\u0663", "1_000", ".", "1e1.5"])
def test_a_size_that_is_no_quantity_is_refused(size):
    with pytest.raises(Unresolvable) as raised:
        size_of(size)
    assert "volume data" in raised.value.message
    assert size in raised.value.message


def test_a_huge_size_gives_a_message_that_can_be_stored():
    with pytest.raises(Unresolvable) as raised:
        size_of("0" * 2**20 + "x")
    assert len(raised.value.message) == MAX_MESSAGE


def test_a_malformed_class_is_named_with_its_field():
    with pytest.raises(Unresolvable, match=r"class fast.*allowedAccessModes"):
        offer_of(volume_class("fast", allowedAccessModes="all"))


def test_a_class_with_countless_modes_is_refused():
    with pytest.raises(Unresolvable, match=r"class wide.*more than 1000"):
        offer_of(volume_class("wide", allowedAccessModes=["a"] * 1000))


def configured(*texts):
    return installation_size(
        ConfigMap(metadata=ObjectMeta(name=name), data={"config": text}) if text is not None else None
        for name, text in zip(CONFIG_NAMES, texts, strict=True)
    )


@pytest.mark.parametrize(
    ("main", "dev", "size"),
    [
        (None, None, "10G"),
        ("", "{}", "10G"),
        ('{"profile": "prod"}', None, "2Gi"),
        ('{"profile": "production"}', '{"profile": ""}', "2Gi"),
        ('{"profile": "prod"}', '{"profile": "default"}', "10G"),
        ('{"profile": {"prod": true}}', None, "10G"),
        ('{"volumeSizeDefault": "3G"}', '{"profile": "prod", "volumeSizeDefault": null}', "3G"),
        ('{"volumeSizeDefault": "3G"}', '{"volumeSizeDefault": []}', "3G"),
        ('{"volumeSizeDefault": "3G"}', '{"volumeSizeDefault": "4G"}', "4G"),
        ('\ufeff{\r\n"volumeSizeDefault": 7, "other": 1e999}\r\n', None, "7"),
        ('{"VolumeSizeDefault": "3G"}', None, "3G"),
        ('{"profile": "default"}', '{"PROFILE": "prod"}', "2Gi"),
        ('{"volumeSizeDefault": false}', None, "false"),
    ],
)
def test_the_installation_size(main, dev, size):
    assert configured(main, dev) == size


@pytest.mark.parametrize("text", ["{", "[]", "null", '"{}"', " ", "profile: prod", '{"a":' * 100_000], ids=len)
def test_a_configuration_that_is_no_json_object_is_named(text):
    with pytest.raises(Unresolvable, match="acorn-config:"):
        configured(text, '{"volumeSizeDefault": "1G"}')
    with pytest.raises(Unresolvable, match="acorn-config-dev:"):
        configured("{}", text)


LABELS = {PROJECT_LABEL: "blog", PUBLIC_NAME_LABEL: "archive", MANAGED_LABEL: "true"}


def persistent(labels, name="pv"):
    spec = {"capacity": {"storage": "5"}, "accessModes": ["ReadWriteOncePod", "ReadOnlyMany"]}
    return from_dict({"metadata": {"name": name, "labels": labels}, "spec": spec}, PersistentVolume)


def test_a_public_name_needs_all_three_labels():
    assert public_key_of(persistent(LABELS)) == public_key("blog", "archive")
    assert public_key_of(persistent(LABELS | {MANAGED_LABEL: "false"})) is None
    assert [public_key_of(persistent(LABELS | {label: None})) for label in LABELS] == [None] * 3


def test_a_public_name_must_be_unique():
    with pytest.raises(Unresolvable, match=r"archive.*a, b"):
        only_match("archive", [persistent(LABELS, "b"), persistent(LABELS, "a")])


@pytest.mark.parametrize(("label", "rest"), [("fast", {"class": "fast"}), ("", {}), (None, {})])
def test_a_bound_record_comes_from_the_volume_alone(label, rest):
    record = bound_record("pv", "blog", persistent({PROJECT_LABEL: "blog", CLASS_LABEL: label}))
    assert to_dict(record) == {"size": "5", "accessModes": ["readWriteOncePod", "readOnlyMany"], **rest}


@pytest.mark.parametrize("volume", [None, persistent({}), persistent({PROJECT_LABEL: "secret"})])
def test_another_projects_volume_is_as_good_as_missing(volume):
    with pytest.raises(Unresolvable) as raised:
        bound_record("pv", "blog", volume)
    assert raised.value.message == 'project blog has no volume "pv": create it, or correct spec.volumes'


NOW, THEN = "2026-01-02T03:04:05Z", "2020-01-01T00:00:00+01:00"
OURS = {"type": "resolved-offerings", "observedGeneration": 2}
SUCCESS = OURS | {"status": "True", "reason": "Success", "success": True}
FAILURE = OURS | {"status": "False", "reason": "Error", "error": True, "message": "why"}
THEIRS = {"type": "defined", "transitioning": True, "lastTransitionTime": None}


def at(time, condition, **more):
    return condition | {"lastTransitionTime": time, **more}


@pytest.mark.parametrize(
    ("before", "error", "after"),
    [
        ([THEIRS], None, [THEIRS, at(NOW, SUCCESS)]),
        ([at(THEN, SUCCESS), THEIRS], "why", [at(NOW, FAILURE), THEIRS]),
        ([at(THEN, FAILURE)], None, [at(NOW, SUCCESS)]),
        ([at(THEN, FAILURE, message="other", observedGeneration=1)], "why", [at(THEN, FAILURE)]),
        ([at(THEN, SUCCESS, transitioning=True, error=False)], None, [at(THEN, SUCCESS)]),
    ],
)
def test_the_condition(before, error, after):
    now = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    conditions = with_outcome([from_dict(item, AppCondition) for item in before], error, 2, now)
    assert list(map(to_dict, conditions)) == after
