"""Nothing that the manual of 0.1.0 showed may go without an upgrade step."""

import importlib
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.release.site_operator import Site, SiteReconciler, SiteSpec
from tests.release.surface import (
    PROJECT,
    RELEASE,
    call_problems,
    commands,
    entry_point,
    paths_in,
    python_problems,
    released,
)
from tests.support.processes import trimtab
from tests.tools.chart.helm import CHART, helm, render
from trimtab.controller import LeaderElection
from trimtab.kubeapi import Client, ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace


def test_names_and_parameters():
    assert list(python_problems(released("python.yaml"))) == []


def test_a_name_or_member_that_goes_is_noticed():
    pinned = dict.fromkeys(["trimtab.kubeapi:Gone2", "trimtab.kubeapi:Client.gone", "trimtab.gone:Client"])
    assert list(python_problems(pinned)) == [f"{name} has gone" for name in pinned]


@pytest.mark.parametrize(
    ("function", "problems"),
    [
        (lambda kind, name=None, extra=None, *, namespace=None: None, []),
        (lambda model, name=None, **options: None, []),
        (lambda kind, name=None: None, ["namespace= has gone"]),
        (lambda kind, *, name=None, namespace=None: None, ["name is no longer positional"]),
        (lambda kind, namespace=None, name=None: None, ["name has moved"]),
        (lambda kind, name=None, *, namespace: None, ["namespace is now required"]),
    ],
)
def test_a_broken_call_is_noticed(function, problems):
    pinned = {"positional": ["kind", "name"], "keywords": ["name", "namespace"], "required": ["kind"]}
    assert list(call_problems(function, pinned)) == problems


def test_built_in_models():
    for name, models in released("builtin.yaml").items():
        module = importlib.import_module(f"trimtab.kubeapi.builtin.{name}")
        for model, fields in models.items():
            assert set(fields) <= set(getattr(module, model).__struct_fields__), model


def test_commands_flags_and_variables():
    now = commands()
    for command, flags in released("commands.yaml").items():
        for flag, variable in flags.items():
            assert flag in now[command], command
            assert variable in (None, now[command][flag]), (command, flag)


def test_plug_ins_and_fixtures():
    bundled = released("default-values.yaml")["reconcilers"]
    assert set(bundled) <= set(PROJECT["entry-points"]["trimtab.reconcilers"])
    plugin = entry_point(PROJECT["entry-points"]["pytest11"]["trimtab"])
    assert {"kube", "control_plane", "fault_proxy", "kubeconfig"} <= set(dir(plugin))
    assert {"envtest", "testing"} <= set(PROJECT["optional-dependencies"])


async def test_the_service_accounts_folder_can_be_moved(control_plane, tmp_path, monkeypatch):
    files = {"token": control_plane.token, "ca.crt": control_plane.ca_file.read_text(), "namespace": "moved"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    host, _, port = str(control_plane.url).removeprefix("https://").rpartition(":")
    variables = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port, "KUBECONFIG": ""}
    for name, value in {**variables, "HOME": tmp_path, "TRIMTAB_SERVICE_ACCOUNT_DIR": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    async with Client.from_kubeconfig() as client:
        assert (client.namespace, (await client.get(Namespace, "default")).metadata.name) == ("moved", "default")


@pytest.mark.slow
async def test_metrics(kube):
    manager = await kube.start(SiteReconciler, leader_election=LeaderElection(id="sites", namespace=kube.namespace))
    await kube.apply(ConfigMap(metadata=ObjectMeta(name="taken")))
    await kube.apply(Site(metadata=ObjectMeta(name="taken"), spec=SiteSpec(page="")))
    await kube.wait_until(lambda: b"trimtab_blocked_objects{" in manager.metrics())
    text = manager.metrics().decode()
    types = dict(re.findall(r"^# TYPE (\S+) (\S+)", text, re.MULTILINE))
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    for name, pinned in released("metrics.yaml").items():
        assert types.get(name) == pinned["type"], name
        for sample in samples:
            if sample.name in (name, f"{name}_count"):
                assert set(pinned["labels"]) <= set(sample.labels), name


async def test_a_configuration_file():
    code, out, err = await trimtab("manifests", "rbac", "--reconciler=app-chart", "--config", RELEASE / "config.yaml")
    assert code == 0, err
    assert "charts" in [role["metadata"].get("namespace") for role in yaml.safe_load_all(out)]


def test_the_chart_has_every_value():
    now = set(paths_in(yaml.safe_load(helm("show", "values", CHART))))
    assert set(paths_in(released("default-values.yaml"))) - now == set()


def _lost(old, new, place):
    """What `old` has and `new` lacks. A list may gain items, and their order may change."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [lost for key, value in old.items() for lost in _lost(value, new.get(key), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and new:
        return [lost for item in old for lost in min((_lost(item, other, f"{place}[]") for other in new), key=len)]
    return [] if old == new else [f"{place}: {old!r}"]


def test_every_value_has_the_effect_that_it_had():
    def by_identity(documents):
        return {f"{d['kind']} {d['metadata'].get('namespace', '')}/{d['metadata']['name']}": d for d in documents}

    old, new = by_identity(released("rendered.yaml")), by_identity(render(released("values.yaml"), release="blue"))
    for identity, document in old.items():
        if document["kind"] == "Deployment":  # the server refuses to change it
            assert new[identity]["spec"]["selector"] == document["spec"]["selector"]
        if document["kind"] in ("Role", "ClusterRole"):  # the bundled reconcilers' rules follow their declarations
            document["rules"] = [rule for rule in document["rules"] if {"nodes", "widgets"} & set(rule["resources"])]
        if document["kind"] == "PrometheusRule":
            document["spec"]["groups"] = [
                {"rules": [{"alert": rule["alert"]} for rule in group["rules"]]} for group in document["spec"]["groups"]
            ]
    lost = [line for identity, document in old.items() for line in _lost(document, new.get(identity), identity)]
    varying = ("helm.sh/chart", "app.kubernetes.io/version", "checksum/", "terminationGracePeriodSeconds")
    assert [line for line in lost if not any(part in line.partition(": ")[0] for part in varying)] == []
