"""The chart's generated parts are current, and its rules are what `trimtab manifests rbac` prints."""

import json

import pytest
import yaml
from click.testing import CliRunner

from helm.regenerate import generated_files
from tests.tools.chart.helm import CHART, flag, granted, of_kind, render
from trimtab.tools.cli import main

MOVED = {
    "app-chart": {
        "chartNamespace": "charts",
        "catalogNamespaces": ["shop"],
        "sharedNamespaces": ["*"],
        "indexTTL": "1m30s",
        "indexTimeout": 5,
        "indexSizeLimit": "1Mi",
        "appSelector": "team=a",
    }
}


def test_the_generated_files_are_current():
    for path, text in generated_files().items():
        assert (CHART / path).read_text() == text, f"{path} is out of date: run `make chart`"


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"reconcilers": ["app-chart"]},
        {"reconcilers": ["component-class"], "namespaces": ["a"]},
        {"reconcilers": ["required-capability"], "namespaces": ["a"]},
        {"reconcilers": ["volume-class"]},
        {"reconcilers": ["volume-overlay"]},
        {"namespaces": ["a", "giantswarm", "ops"]},
        {"settings": MOVED},
        {"settings": MOVED, "namespaces": ["a"]},
        {"shards": ["a", "b"]},
    ],
    ids=json.dumps,
)
def test_the_chart_grants_what_its_deployments_need_and_no_more(values, tmp_path):
    documents = render(values)
    (config := tmp_path / "settings.json").write_text(json.dumps(values.get("settings", {})))
    args = [
        f"--{name}={value}"
        for deployment in of_kind(documents, "Deployment")
        for name in ("reconciler", "namespace", "leader-election-id")
        for value in flag(deployment, name)
    ]
    printed = CliRunner().invoke(
        main, ["manifests", "rbac", *args, f"--config={config}", "--service-account=ops:trimtab"]
    )
    needed = granted(list(yaml.safe_load_all(printed.stdout)))
    assert needed, printed.stderr
    assert granted(documents) == needed


def test_rbac_can_be_left_to_others():
    assert granted(render({"rbac": {"create": False}})) == set()
