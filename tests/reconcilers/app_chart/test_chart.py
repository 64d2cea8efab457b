"""What goes into a Chart, and the pause for dependencies."""

from datetime import timedelta

import pytest

from tests.reconcilers.app_chart.builders import AO, CO, MANAGED, NOW, app, chart
from trimtab.kubeapi import from_dict, to_dict
from trimtab.reconcilers.app_chart.chart import set_metadata, set_spec
from trimtab.reconcilers.app_chart.dependencies import dependency_names, is_app_ready, is_helm_release_ready, plan_pause
from trimtab.reconcilers.app_chart.kinds import Chart, HelmRelease, Neighbour
from trimtab.reconcilers.app_chart.outcomes import status_from
from trimtab.reconcilers.app_chart.repositories import Tarball

BASE = {"name": "web", "namespace": "team", "tarballURL": "u", "version": "1"}


@pytest.mark.parametrize(
    ("wanted", "stored", "expected"),
    [
        ({}, {"name": "x", "version": "9", "future": 1}, {"future": 1}),
        (
            {"install": {"skipCRDs": True}, "upgrade": {"timeout": "90m"}},
            {},
            {"install": {"skipCRDs": True}, "upgrade": {"timeout": "90m"}},
        ),
        ({"install": {"skipCRDs": False}}, {"install": {"skipCRDs": False}, "rollback": {"timeout": "1s"}}, {}),
        ({}, {"uninstall": {"timeout": "1s", "future": 1}, "upgrade": {}}, {"uninstall": {"future": 1}, "upgrade": {}}),
        ({}, {"config": {"secret": {"name": "", "namespace": "", "resourceVersion": ""}}}, {}),
        (
            {"namespaceConfig": {"labels": {"a": ""}}},
            {"namespaceConfig": {"labels": {"b": "1"}, "annotations": {"c": "1"}}},
            {"namespaceConfig": {"labels": {"a": ""}}},
        ),
    ],
)
def test_the_spec(wanted, stored, expected):
    subject = chart(**stored)
    set_spec(subject, app(chart="another", **wanted), Tarball("r", "u", "1"), {})
    assert to_dict(subject)["spec"] == BASE | expected


def test_labels_and_annotations():
    subject = chart(
        labels={"old": "1", "theirs": "1"},
        annotations={CO + "old": "1", CO + "sum": "1", "d": "1"},
        ours=["old", CO + "old"],
    )
    labels = {"new": "1", AO + "version": "1", CO + "version": "2", "giantswarm.io/managed-by": "flux"}
    annotations = dict.fromkeys([CO + "new", CO + "webhook-url", CO + "app-name", CO[:-1] + ".x/y", "note"], "1")
    set_metadata(subject, app(labels=labels, annotations=annotations), {"d": None, "e": "1"})
    assert subject.metadata.labels == {"theirs": "1", "new": "1", CO + "version": "2", **MANAGED}
    owner = {CO + "app-name": "web", CO + "app-namespace": "team"}
    assert subject.metadata.annotations == {CO + "sum": "1", CO + "new": "1", "e": "1", **owner}


def test_the_status_is_copied_without_passwords():
    assert to_dict(status_from(Chart())) == {"appVersion": "", "version": "", "release": {"status": ""}}
    release = {"status": "failed", "lastDeployed": "2030-01-01T00:00:00Z"}
    stored = {
        "appVersion": "7",
        "version": "1",
        "reason": "GET https://u:hunter2@h/a: 401",
        "release": {**release, "revision": 2},
    }
    copied = {"appVersion": "7", "version": "1", "release": {**release, "reason": "GET https://***@h/a: 401"}}
    assert to_dict(status_from(from_dict({"status": stored}, Chart))) == copied


def test_the_names_of_dependencies():
    assert dependency_names(app(annotations={AO + "depends-on": " b ,,a,\nb, web,"})) == ["b", "a"]
    assert dependency_names(app()) == []


@pytest.mark.parametrize(
    ("wanted", "installed", "release", "is_ready"),
    [
        ("v1", "1", "deployed", True),
        ("1", "v1", "deployed", True),
        ("2", "1", "deployed", False),
        ("1", "1", "failed", False),
    ],
)
def test_an_app_is_ready(wanted, installed, release, is_ready):
    document = {"spec": {"version": wanted}, "status": {"version": installed, "release": {"status": release}}}
    assert is_app_ready(from_dict(document, Neighbour)) == is_ready


def helm_release(wanted="", installed="1.2.3", api="v2", **status):
    history = [
        {"version": 1, "chartVersion": "0.1.0", "status": "superseded"},
        {"version": 2, "chartVersion": installed, "status": "deployed"},
    ]
    status = {
        "observedGeneration": 3,
        "conditions": [{"type": "Ready", "status": "True"}],
        "history": history,
        **status,
    }
    document = {"metadata": {"generation": 3}, "spec": {"chart": {"spec": {"version": wanted}}}, "status": status}
    return from_dict({"apiVersion": f"helm.toolkit.fluxcd.io/{api}", **document}, HelmRelease)


@pytest.mark.parametrize(
    ("release", "is_ready"),
    [
        *[(helm_release(wanted), True) for wanted in ["", "*", "9.x", ">=9.0.0", "9.9", "1.2.3", "v1.2.3"]],
        (helm_release("1.2.4"), False),
        (helm_release("1.2.3-rc.1"), False),
        (helm_release("1.2.3", "v1.2.3+abc"), True),
        (helm_release("1.2.3+abc", "1.2.3+abc"), True),
        (helm_release("1.2.3+abc", "1.2.3+def"), False),
        (helm_release(observedGeneration=2), False),
        (
            helm_release(conditions=[{"type": "Ready", "status": "False"}, {"type": "Released", "status": "True"}]),
            False,
        ),
        (
            helm_release(
                history=[
                    {"version": 2, "chartVersion": "2", "status": "failed"},
                    {"version": 1, "chartVersion": "1", "status": "deployed"},
                ]
            ),
            False,
        ),
        (helm_release(api="v2beta2", history=[], lastAppliedRevision="1.2.3"), False),
        (helm_release(api="v2beta1"), False),
        (helm_release("2.0.0", api="v2beta1", lastAppliedRevision="2.0.0"), True),
    ],
)
def test_a_helm_release_is_ready(release, is_ready):
    assert is_helm_release_ready(release) == is_ready


@pytest.mark.parametrize(("kind", "is_ready"), [("GitRepository", True), ("Bucket", True), ("HelmRepository", False)])
def test_the_version_counts_only_where_flux_reads_it(kind, is_ready):
    release = helm_release("0.1.0")
    release.spec.chart.spec.source_ref.kind = kind
    assert is_helm_release_ready(release) == is_ready


KEYS = (CO + "paused", AO + "pause-reason", AO + "pause-ts")
REASON = "Waiting for dependencies: db, mesh"
TODAY, AT_LIMIT, PAST_LIMIT = "2030-01-01T12:00:00Z", "2030-01-01T11:30:00Z", "2030-01-01T11:29:59Z"


@pytest.mark.parametrize(
    ("wish", "stored", "is_ours", "waits", "expected", "retry_after", "gives_up"),
    [
        ("true", ("true", "r", TODAY), True, True, ("true", None, None), None, False),
        ("false", ("true", None, TODAY), False, True, ("true", None, None), None, False),
        (None, ("true", None, None), True, False, (None, None, None), None, False),
        (None, ("true", "r", TODAY), False, False, (None, None, None), None, False),
        ("false", ("true", "r", TODAY), True, False, ("false", None, None), None, False),
        (None, ("false", None, None), False, False, ("false", None, None), None, False),
        (None, ("true", "r", PAST_LIMIT), False, True, (None, None, PAST_LIMIT), None, True),
        (None, (None, None, PAST_LIMIT), True, True, (None, None, PAST_LIMIT), None, False),
        (None, ("true", "r", AT_LIMIT), True, True, ("true", REASON, AT_LIMIT), 1, False),
        ("false", (None, None, "soon"), False, True, ("true", REASON, TODAY), 1801, False),
        (None, ("true", None, None), True, True, ("true", REASON, TODAY), 1801, False),
        (
            None,
            ("true", "r", "2030-01-01T14:00:00+01:00"),
            True,
            True,
            ("true", REASON, "2030-01-01T14:00:00+01:00"),
            5401,
            False,
        ),
    ],
)
def test_the_pause(wish, stored, is_ours, waits, expected, retry_after, gives_up):
    owner = app(annotations={CO + "paused": wish} if wish else {})
    subject = chart(
        annotations={key: value for key, value in zip(KEYS, stored, strict=True) if value}, ours=KEYS * is_ours
    )
    pause = plan_pause(owner, subject, ["db", "mesh"] * waits, NOW, timedelta(minutes=30))
    set_metadata(subject, owner, pause.annotations)
    assert tuple(map(subject.metadata.annotations.get, KEYS)) == expected
    assert (pause.retry_after, pause.gives_up) == (retry_after and timedelta(seconds=retry_after), gives_up)
