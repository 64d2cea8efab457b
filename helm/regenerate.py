"""`make chart`: writes helm/trimtab as `trimtab manifests chart` would, with the bundled plug-ins' particulars."""

from pathlib import Path

from trimtab.kubeapi.codec import Json
from trimtab.tools.chart.description import describe
from trimtab.tools.chart.files import chart_files, write_changes
from trimtab.tools.chart.settings_schema import definition

CHART = Path(__file__).parent / "trimtab"

# The bundled plug-ins, and whether each is safe to shard. docs/operations.md gives the reasons.
SHARDABLE = {
    "app-chart": True,
    "component-class": True,
    "required-capability": False,
    "volume-class": True,
    "volume-overlay": False,
}

_ABOVE_ZERO = {"pattern": "[1-9]", "exclusiveMinimum": 0}
# What app-chart's settings check in code, so that Helm refuses it too.
_APP_CHART: dict[str, Json] = {
    **dict.fromkeys(("dependencyWaitTimeout", "repositorySwitchInterval", "indexTTL", "indexTimeout"), _ABOVE_ZERO),
    "indexSizeLimit": _ABOVE_ZERO,
    "trustedNamespaces": {"items": definition("namespace")},
    "sharedNamespaces": {"items": {"anyOf": [definition("namespace"), {"const": "*"}]}},
}


def generated_files() -> dict[str, str]:
    description = describe([], list(SHARDABLE))
    description.operator["default"] = []  # together they may read every Secret, so each must be asked for
    for name, shardable in SHARDABLE.items():
        description.operator["reconcilers"][name]["shardable"] = shardable
    for name, schema in _APP_CHART.items():
        description.settings["app-chart"]["properties"][name].update(schema)
    files = chart_files("trimtab", description)
    del files["Chart.yaml"]
    return files


if __name__ == "__main__":
    files = generated_files()
    stale = {f"templates/{file.name}": None for file in CHART.glob("templates/*")}
    write_changes(CHART, stale | files)
