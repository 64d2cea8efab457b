"""`make chart`: writes what the chart must know of the bundled reconcilers, from their declarations and models.

A template cannot run a reconciler, so each rule says where its namespace comes from. That is found by trial: each
setting with "namespace" in its name, and `--namespace`, is given a marker, which shows up in the rules that follow it.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from msgspec import inspect

from trimtab.controller.access import Declared
from trimtab.controller.manifests.crds import crds_for
from trimtab.controller.manifests.files import dump_manifests
from trimtab.controller.manifests.rbac import rights_of, rules_by_namespace
from trimtab.controller.plugins import Plugin, load_plugins, reconcilers_of
from trimtab.controller.reconciler import settings_model
from trimtab.controller.settings import configure
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.quantity import Quantity

CHART = Path(__file__).parent / "trimtab"

# The bundled plug-ins, and whether each is safe to shard. docs/operations.md gives the reasons.
SHARDABLE = {
    "app-chart": True,
    "component-class": True,
    "required-capability": False,
    "volume-class": True,
    "volume-overlay": False,
}

_HEADER = "# Written by `make chart`. Do not edit.\n"
_WATCHED = "marker-watched"
_NAMESPACE = {"$ref": "#/definitions/namespace"}


def generated_files() -> dict[Path, str]:
    plugins = load_plugins(names=list(SHARDABLE))
    described = {plugin.name: {"shardable": SHARDABLE[plugin.name], "rules": [*_rules(plugin)]} for plugin in plugins}
    models = [model for cls in reconcilers_of(plugins) for model in Declared(cls()).local.models]
    (crd,) = crds_for(models, stand_ins=False)  # templates/crd.yaml knows of one
    schema = json.loads((CHART / "values.schema.json").read_text())
    schema["properties"]["settings"]["properties"] = {plugin.name: _settings_schema(plugin) for plugin in plugins}
    return {
        CHART / "files" / "reconcilers.yaml": _HEADER + dump_manifests([described]),
        CHART / "files" / "volume-overlay-crd.yaml": _HEADER + dump_manifests([crd]),
        CHART / "values.schema.json": json.dumps(schema, indent=2) + "\n",
    }


def _rules(plugin: Plugin) -> Iterator[Json]:
    origins: dict[str, Json] = {"": {"clusterWide": True}, _WATCHED: {}}
    assignments = []
    for field in filter(_names_namespaces, _settings(plugin)):
        marker = f"marker-{len(origins)}"
        default = field.default_factory() if callable(field.default_factory) else field.default
        assignments.append(f"{plugin.name}.{field.name}={marker}")
        origins[marker] = {"setting": field.encode_name, "namespaces": default}
    rights = rights_of(configure(plugin.reconcilers, None, assignments), [_WATCHED])
    # One place at a time: whether a cluster-wide rule covers another depends on the values.
    for place in sorted({right.namespace for right in rights}):
        for rule in rules_by_namespace({right for right in rights if right.namespace == place})[place]:
            yield rule | origins.get(place, {"namespaces": [place]})


def _settings(plugin: Plugin) -> tuple[inspect.Field, ...]:
    """Those of the reconciler that has the plug-in's name."""
    for cls in plugin.reconcilers:
        if cls.name == plugin.name and isinstance(info := inspect.type_info(settings_model(cls)), inspect.StructType):
            return info.fields
    return ()


def _names_namespaces(field: inspect.Field) -> bool:
    return "namespace" in field.name


def _settings_schema(plugin: Plugin) -> Json:
    properties = {field.encode_name: _schema(field.type, field) for field in _settings(plugin)}
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _schema(info: inspect.Type, field: inspect.Field) -> Json:
    """What Helm can check. A rule that is code, such as a selector's syntax, is left to the process."""
    match info:
        case inspect.UnionType(types=options):
            return {"anyOf": [_schema(option, field) for option in options]}
        case inspect.ListType(item_type=item):
            return {"type": "array", "items": _schema(item, field)}
        case inspect.StrType() if field.name == "shared_namespaces":
            return {"anyOf": [_NAMESPACE, {"const": "*"}]}
        case inspect.StrType():
            return _NAMESPACE if _names_namespaces(field) else {"type": "string"}
        case inspect.NoneType():
            return {"type": "null"}
        case inspect.TimeDeltaType():
            return _positive("duration")
        case inspect.CustomType(cls=cls) if cls is Quantity:
            return _positive("quantity")
    raise TypeError(f"the setting {field.name} is of a type that has no schema yet: add a case for {info}")


def _positive(definition: str) -> Json:
    text = {"allOf": [{"$ref": f"#/definitions/{definition}"}, {"type": "string", "pattern": "[1-9]"}]}
    return {"anyOf": [text, {"type": "number", "exclusiveMinimum": 0}]}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
