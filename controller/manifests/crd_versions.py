"""One entry of a CRD's `versions`: its schema, subresources and columns."""

from collections.abc import Sequence

from trimtab.controller.manifests.readiness import with_pending_status, with_ready_column
from trimtab.controller.manifests.schema import INT_OR_STRING, PRESERVE_UNKNOWN, schema_for
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Column, Object, Resource, kind_of

_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_MAX_WARNING = 256
_MAX_SELECTABLE = 8


def version_entry(models: Sequence[type[Object]], schema: Json, *, storage: bool, ready: str | None) -> Json:
    """From the models of one version and their `root_schema`. `ready` is the condition that says whether it works."""
    model, kind = models[0], kind_of(models[0])
    version: Json = {"name": kind.version, "served": True, "storage": storage}
    if kind.deprecated:
        version["deprecated"] = True
    if isinstance(warning := kind.deprecated, str) and warning:
        if len(warning.encode()) > _MAX_WARNING or not warning.isprintable():
            raise ConfigError(f"{model.__name__}: make `deprecated` one line of at most {_MAX_WARNING} bytes")
        version["deprecationWarning"] = warning
    # An Unstructured does not say whether it has a status, and most kinds do.
    if any(not issubclass(model, Resource) or "status" in model.__struct_encode_fields__ for model in models):
        version["subresources"] = {"status": {}}
    if scale := _scale(model, schema):
        version.setdefault("subresources", {})["scale"] = scale
    columns = [column for model in models for column in kind_of(model).columns]
    if ready:
        schema, columns = with_pending_status(schema, ready), with_ready_column(columns, ready)
    if columns:
        version["additionalPrinterColumns"] = _printer_columns(columns, model)
    if kind.selectable and not kind.external:  # a stand-in has no schema to find them in
        version["selectableFields"] = _selectable_fields(model, schema)
    return version | {"schema": {"openAPIV3Schema": schema}}


def _scale(model: type[Object], schema: Json) -> Json:
    scale = kind_of(model).scale
    if scale is None:
        return {}
    _require_field(model, schema, "Scale(spec=)", scale.spec, (".spec.",), ("integer",))
    _require_field(model, schema, "Scale(status=)", scale.status, (".status.",), ("integer",))
    paths = {"specReplicasPath": scale.spec, "statusReplicasPath": scale.status}
    if scale.selector:
        _require_field(model, schema, "Scale(selector=)", scale.selector, (".spec.", ".status."), ("string",))
        paths["labelSelectorPath"] = scale.selector
    return paths


def _selectable_fields(model: type[Object], schema: Json) -> list[Json]:
    paths = list(dict.fromkeys(f".{path.removeprefix('.')}" for path in kind_of(model).selectable))
    if len(paths) > _MAX_SELECTABLE:
        raise ConfigError(f"{model.__name__} has {len(paths)} selectable fields. Keep at most {_MAX_SELECTABLE}")
    for path in paths:
        _require_field(model, schema, "selectable", path, (".",), ("string", "integer", "boolean"))
    return [{"jsonPath": path} for path in paths]


def _require_field(
    model: type[Object], schema: Json, option: str, path: str, starts: tuple[str, ...], types: tuple[str, ...]
) -> None:
    """The server takes a scale path that leads nowhere, and `kubectl scale` then changes nothing."""
    subject = f"{model.__name__}: {option} has the path {path!r}"
    if not path.startswith(starts):
        raise ConfigError(f"{subject}. It must start with {' or '.join(starts)}")
    for step in path.split(".")[1:]:
        inner = schema.get("properties", {}).get(step, schema.get("additionalProperties"))
        if inner is None and schema.get(PRESERVE_UNKNOWN):
            return
        if inner is None:
            raise ConfigError(f"{subject}, but the model has no {step!r} there. Use the fields' names on the wire")
        schema = inner
    if schema.get("type") not in types and not schema.get(INT_OR_STRING):
        raise ConfigError(f"{subject}. It must lead to a field of type {' or '.join(types)}")


def _printer_columns(columns: Sequence[Column], model: type[Object]) -> list[Json]:
    by_name: dict[str, Json] = {}
    for column in (*columns, _AGE):  # kubectl shows the age by itself only where there are no columns
        if not column.json_path.startswith("."):
            raise ConfigError(f"{model.__name__}: the path of column {column.name!r} must start with a dot: .spec.size")
        optional = {"description": column.description, "priority": column.priority, "format": column.format}
        entry = {"name": column.name, "type": column.type, "jsonPath": column.json_path}
        by_name.setdefault(column.name.lower(), entry | {key: value for key, value in optional.items() if value})
    return list(by_name.values())


def root_schema(models: Sequence[type[Object]]) -> Json:
    schemas = [schema_for(model) for model in models if issubclass(model, Resource) and not kind_of(model).external]
    if not schemas:
        return {"type": "object", PRESERVE_UNKNOWN: True}
    if any(schema != schemas[0] for schema in schemas):
        kind, names = kind_of(models[0]), " and ".join(f"{model.__module__}.{model.__name__}" for model in models)
        raise ConfigError(
            f"{names} each define {kind.name} in {kind.api_version}. Pass external=True to @resource on all but one"
        )
    return schemas[0]
