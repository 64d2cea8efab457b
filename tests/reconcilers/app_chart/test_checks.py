"""Settings, declarations, the cordon, the checks, rivals and ownership."""

from collections import Counter
from datetime import timedelta
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reconcilers.app_chart.builders import AO, CO, MANAGED, NOW, app, catalog, chart, config_map, ref
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.settings.loading import configure
from trimtab.kubeapi import ConfigError, from_dict, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.reconcilers.app_chart import AppChartReconciler, Settings, checks, rivals
from trimtab.reconcilers.app_chart.kinds import Rival
from trimtab.reconcilers.app_chart.outcomes import CheckFailed
from trimtab.reconcilers.app_chart.ownership import Existing, chart_name
from trimtab.reconcilers.app_chart.sources import sources_of


def failure(check, *arguments):
    try:
        check(*arguments)
    except CheckFailed as outcome:
        return outcome.message
    return None


def configured(*assignments):
    return configure([AppChartReconciler], None, [f"app-chart.{text}" for text in assignments])[0]


def test_the_permissions_are_these_and_no_more():
    granted = {}
    for permission, plural in ReconcilerAccess(configured("chartNamespace=charts")).local.permissions.items():
        resource = "/".join(filter(None, (plural, permission.subresource)))
        granted.setdefault((resource, permission.namespace), set()).add(permission.verb)
    read, write = {"get", "list", "watch"}, {"create", "patch", "delete"}
    assert granted == {
        ("apps", ""): read | {"patch"},
        ("apps/status", ""): {"patch"},
        **{(plural, ""): read for plural in ("catalogs", "helmreleases", "namespaces", "configmaps", "secrets")},
        ("configmaps", "charts"): write,
        ("secrets", "charts"): write,
        ("charts", "charts"): read | write,
        ("events", ""): {"create", "patch"},
    }


def test_settings_come_from_the_command_line():
    chosen = configured("indexTTL=2m", "index-size-limit=1Mi", "sharedNamespaces=*", "indexHosts=a,*.b").settings
    assert (chosen.index_ttl, chosen.index_size_limit_bytes) == (timedelta(minutes=2), 2**20)
    assert (chosen.shared_namespaces, chosen.index_hosts) == (["*"], ["a", "*.b"])


@pytest.mark.parametrize(
    ("assignments", "selector"),
    [
        ([], ""),
        (["workloadClusterId=c1"], f"giantswarm.io/cluster=c1,{AO}version!=0.0.0"),
        (["workloadClusterId=c1", "appSelector=tier=a"], "tier=a"),
        (["workloadClusterId=c1", "appSelector="], ""),
    ],
)
def test_the_selector(assignments, selector):
    assert configured(*assignments).selector == selector


@pytest.mark.parametrize(
    "assignment",
    [
        "dependencyWaitTimeout=0s",
        "indexSizeLimit=0",
        "indexSizeLimit=big",
        "chartNamespace=",
        "catalogNamespaces=*",
        "trustedNamespaces=*",
        "appSelector=a in",
        "workloadClusterId=a b",
    ],
)
def test_a_bad_setting_is_named(assignment):
    with pytest.raises(ConfigError, match=assignment.partition("=")[0]):
        configured(assignment)


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ("", None),
        ("2030-01-01T12:00:00Z", None),
        ("0001-01-01T00:00:00+10:00", None),
        ("2030-01-01T12:00:30Z", ("cordoned", 30)),
        ("2030-01-01T14:01:00.5+02:00", ("cordoned", 60.5)),
        ("2030-01-02", ("cordon-failed", None)),
        ("2030-01-02T00:00:00", ("cordon-failed", None)),
        ("2030-13-02T00:00:00Z", ("cordon-failed", None)),
    ],
)
def test_the_cordon(until, expected):
    outcome = checks.cordon(app(annotations={AO + "cordon-until": until, AO + "cordon-reason": "audit"}), NOW)
    assert (outcome and (outcome.status, outcome.retry_after and outcome.retry_after.total_seconds())) == expected
    if outcome:
        assert outcome.message == "audit" if outcome.status == "cordoned" else until in outcome.message


def test_the_name_and_the_claimed_namespace():
    assert failure(checks.check_name, app("a" * 53)) is None
    assert "53" in failure(checks.check_name, app("a" * 54))
    assert failure(checks.check_claimed_namespace, app(annotations={CO + "app-namespace": "team"})) is None
    assert "platform" in failure(checks.check_claimed_namespace, app(annotations={CO + "app-namespace": "platform"}))


@pytest.mark.parametrize(
    ("home", "target", "in_cluster", "passes"),
    [
        ("team", "team", True, True),
        ("team", "ops", True, False),
        ("giantswarm", "ops", True, True),
        ("team", "ops", False, True),
    ],
)
def test_the_target_namespace(home, target, in_cluster, passes):
    subject = app(home=home, namespace=target, kubeConfig={"inCluster": in_cluster})
    assert (failure(checks.check_target_namespace, subject, Settings()) is None) == passes


@pytest.mark.parametrize(
    ("home", "shelf", "source", "shared", "passes"),
    [
        ("team", None, "team", [], True),
        ("team", None, "", ["*"], False),
        ("team", None, "ops", [], False),
        ("team", None, "ops", ["ops"], True),
        ("team", None, "ops", ["*"], True),
        ("giantswarm", None, "ops", [], True),
        ("team", "giantswarm", "ops", [], True),
        ("team", "default", "default", [], True),
        ("team", "default", "team", [], False),
        ("team", "team", "team", [], True),
        ("team", "ops", "ops", [], False),
        ("team", "ops", "ops", ["ops"], True),
        ("giantswarm", "ops", "team", [], False),
    ],
)
def test_references_named_by_the_app_or_by_its_catalog(home, shelf, source, shared, passes):
    config, chosen = {"config": {"configMap": ref("base", source)}}, Settings(shared_namespaces=shared)
    subject, its_catalog = app(home=home, **({} if shelf else config)), catalog(home=shelf, **(config if shelf else {}))
    message = failure(
        checks.check_reference, sources_of(ConfigMap, subject, its_catalog, chosen)[0], subject, chosen, its_catalog
    )
    assert (message is None) == passes
    assert passes or ("base" in message and source in message)


def test_sources_go_by_priority_with_extra_configs_first():
    priorities = {"e150": 150, "e100": 100, "e50b": 50, "e50a": 50, "default": None, "e24": 24, "e26": 26}
    extras = [{**ref(name), "priority": priority} for name, priority in priorities.items()]
    subject = app(
        config={"configMap": ref("config"), "secret": ref("")},
        userConfig={"configMap": ref("user")},
        extraConfigs=[*extras, {**ref("keys"), "kind": "secret"}],
    )
    shelf = catalog(config={"configMap": ref("catalog")})
    order = [source.key.name for source in sources_of(ConfigMap, subject, shelf, Settings())]
    assert order == ["catalog", "e24", "default", "e26", "e50b", "e50a", "config", "e100", "user", "e150"]
    assert [source.key.name for source in sources_of(Secret, subject, shelf, Settings())] == ["keys"]


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (app(home="giantswarm"), ["giantswarm/web-user-values", "giantswarm/web-user-secrets"]),
        (app(home="giantswarm", userConfig={"secret": ref("own")}), ["giantswarm/web-user-values", "team/own"]),
        (app(home="giantswarm", kubeConfig={"inCluster": False}), []),
        (app(home="team"), []),
    ],
)
def test_user_values_by_convention(subject, expected):
    assert [
        str(s.key) for kind in (ConfigMap, Secret) for s in sources_of(kind, subject, catalog(), Settings())
    ] == expected


def meets(one, other):
    return not set(rivals.lookups(one)).isdisjoint(rivals.filed_under(from_dict(to_dict(other), Rival)))


wishes = st.dictionaries(st.sampled_from("abc"), st.sampled_from(["", "x", "y", "z"]))
configs = st.fixed_dictionaries({"labels": wishes, "annotations": wishes})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(configs, configs, st.sampled_from(["team", "ops"]))
def test_apps_meet_in_the_index_exactly_when_they_disagree(ours, theirs, target):
    one, other = app("one", namespaceConfig=ours), app("other", namespace=target, namespaceConfig=theirs)
    disagree = target == "team" and any(theirs[part].get(k, v) != v for part in ours for k, v in ours[part].items())
    assert meets(one, other) == disagree
    filed = rivals.filed_under(from_dict(to_dict(other), Rival))
    differs = target == "team" and ours != theirs and any(ours.values()) and any(theirs.values())
    assert (not set(filed).isdisjoint(rivals.lookups_for_any_difference(one))) == differs
    assert (failure(rivals.check_rivals, one, [one, other]) is not None) == disagree


def test_an_app_with_many_keys_takes_little_of_the_index_and_is_still_found():
    crowded = app("crowded", namespaceConfig={"labels": {f"k{n}": "x" for n in range(1000)}})
    other = app("other", namespaceConfig={"labels": {"k999": "y"}})
    assert len(rivals.filed_under(crowded)) + len(rivals.lookups(crowded)) == 23
    assert meets(crowded, other)
    assert meets(other, crowded)
    assert "App crowded gives the label k999" in failure(rivals.check_rivals, other, [crowded])


def test_index_values_are_short_whatever_the_app_holds():
    long = app(namespace="n" * 10_000, namespaceConfig={"labels": {"k" * 10_000: "v" * 10_000}})
    assert max(map(len, rivals.filed_under(long) + rivals.lookups(long))) < 50


def test_the_search_among_many_rivals_reads_only_a_few():
    apps, index = [app(f"a{n}", namespaceConfig={"labels": {"tier": str(n)}}) for n in range(600)], Counter()
    for each in apps:
        each.metadata.uid = each.metadata.name
        index.update(rivals.filed_under(each))
    assert max(next(index[value] for value in rivals.lookups(each) if index[value]) for each in apps) < 30


def test_the_search_among_many_rivals_reads_only_a_few_whatever_their_uids():
    """Each App that is read wakes its readers when it gets its finalizer, so a cold start costs that many more runs."""
    apps = [app(f"a{n}", namespaceConfig={"labels": {"tier": str(n)}}) for n in range(200)]
    lookups, read_on_average = [rivals.lookups(each) for each in apps], []
    for cluster in range(30):
        index = Counter()
        for each in apps:
            each.metadata.uid = f"{cluster}-{each.metadata.name}"
            index.update(rivals.filed_under(each))
        read_on_average.append(fmean(next(index[value] for value in values if index[value]) for values in lookups))
    assert max(read_on_average) < 7


@pytest.mark.parametrize(
    ("home", "first"), [("team", "default"), ("giantswarm", "giantswarm")], ids=["untrusted", "trusted"]
)
def test_a_trusted_app_looks_for_its_catalog_in_trusted_namespaces_first(home, first):
    assert checks.catalog_keys(app(home=home), Settings())[0].namespace == first


OURS, THEIRS = {CO + "app-namespace": "team"}, {CO + "app-namespace": "ops"}


@pytest.mark.parametrize(
    ("annotations", "labels", "its_chart", "is_ours"),
    [
        (OURS, {}, None, True),
        (OURS | {CO + "app-name": "web"}, {}, chart(annotations=THEIRS), True),
        (OURS | {CO + "app-name": "api"}, MANAGED, None, False),
        (THEIRS, MANAGED, None, False),
        ({}, {}, chart(annotations=OURS), False),
        ({}, MANAGED, None, True),
        ({}, MANAGED, chart(labels=MANAGED), True),
        ({}, MANAGED, chart(), False),
        ({}, MANAGED, chart(annotations=THEIRS), False),
    ],
)
def test_whose_object(annotations, labels, its_chart, is_ours):
    values = config_map("web-chart-values", "")
    values.metadata.annotations, values.metadata.labels = annotations, labels
    assert Existing(its_chart, {ConfigMap: values}).is_ours(values, app()) == is_ours


def test_someone_elses_values_object_matters_only_when_it_is_needed():
    existing = Existing(None, {ConfigMap: config_map("web-chart-values", "")})
    assert failure(existing.check, app(), [Secret]) is None
    assert "web-chart-values" in failure(existing.check, app(), [ConfigMap])
    assert "ops" in failure(Existing(chart(annotations=THEIRS), {}).check, app(), [])


@pytest.mark.parametrize(
    ("name", "in_cluster", "expected"),
    [("c1-web", False, "web"), ("c1-web-c1", False, "web"), ("c1-c1", False, "c1"), ("c1-web", True, "c1-web")],
)
def test_the_charts_name(name, in_cluster, expected):
    assert chart_name(app(name, kubeConfig={"inCluster": in_cluster}), Settings(workload_cluster_id="c1")) == expected
