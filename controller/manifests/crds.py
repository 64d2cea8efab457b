"""CustomResourceDefinitions from models.

A kind with several versions is stored in the one marked `storage=True`, or else in the one that Kubernetes ranks
highest (v2, v1, v1beta1, v1alpha1). Without conversion the server drops what the stored version lacks, so a version
that differs from it needs a `Conversion`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from trimtab.controller.manifests.differences import differences
from trimtab.controller.manifests.schema import INT_OR_STRING, PRESERVE_UNKNOWN, schema_for
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Column, Kind, Object, Resource, kind_of

# Not every group under k8s.io is built in: gateway.networking.k8s.io, for one, comes from CRDs.
BUILT_IN_GROUPS = frozenset(
    {
        "",
        "admissionregistration.k8s.io",
        "apiextensions.k8s.io",
        "apiregistration.k8s.io",
        "apps",
        "authentication.k8s.io",
        "authorization.k8s.io",
        "autoscaling",
        "batch",
        "certificates.k8s.io",
        "coordination.k8s.io",
        "discovery.k8s.io",
        "events.k8s.io",
        "extensions",
        "flowcontrol.apiserver.k8s.io",
        "internal.apiserver.k8s.io",
        "networking.k8s.io",
        "node.k8s.io",
        "policy",
        "rbac.authorization.k8s.io",
        "resource.k8s.io",
        "scheduling.k8s.io",
        "storage.k8s.io",
        "storagemigration.k8s.io",
    }
)

_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_DNS_LABEL = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_RANKED_VERSION = re.compile(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?")
_MAX_WARNING = 256
_MAX_SELECTABLE = 8
_NAMED_DIFFERENCES = 8


def crds_for(
    models: Iterable[type[Object]],
    *,
    stand_ins: bool,
    converted: Collection[type[Object]] = (),
    conversion_webhook: Callable[[str], Json] | None = None,
) -> list[Json]:
    """One CRD for each kind that is not built in, sorted by name. External kinds get one only with `stand_ins`.

    The other options are those of `crd_for`.
    """
    by_kind: defaultdict[tuple[str, str], list[type[Object]]] = defaultdict(list)
    for model in models:
        kind = kind_of(model)
        if kind.group not in BUILT_IN_GROUPS and (stand_ins or not kind.external):
            by_kind[kind.group, kind.name].append(model)
    crds = (crd_for(found, converted=converted, conversion_webhook=conversion_webhook) for found in by_kind.values())
    return sorted(crds, key=lambda crd: crd["metadata"]["name"])


def crd_for(
    models: Iterable[type[Object]],
    *,
    converted: Collection[type[Object]] = (),
    conversion_webhook: Callable[[str], Json] | None = None,
) -> Json:
    """The CRD of one kind, from a model for each version.

    If all are external it is a stand-in, which stores anything unchanged. Otherwise the external ones are ignored.
    `converted` has the models that a `Conversion` takes to and from the storage version. If this kind has any,
    `conversion_webhook` is called with the CRD's name, and gives the `clientConfig` by which the server reaches it.
    """
    distinct = list(dict.fromkeys(models))
    if not distinct:
        raise ValueError("a CRD needs at least one model")
    defining = _defining(distinct)
    kind, stored = _common_kind(defining), storage_model(defining)
    by_version: defaultdict[str, list[type[Object]]] = defaultdict(list)
    for model in defining:
        by_version[kind_of(model).version].append(model)
    versions = {
        name: _version(by_version[name], storage=stored in by_version[name]) for name in sorted(by_version, key=_rank)
    }
    for model in defining:
        if model not in converted:
            _require_alike(model, stored, versions)
    metadata: Json = {"name": f"{kind.plural}.{kind.group}"}
    if f".{kind.group}".endswith((".k8s.io", ".kubernetes.io")):  # the server wants this of such groups
        metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved, generated from a model"}
    spec: Json = {
        "group": kind.group,
        "names": _names([kind_of(model) for model in (stored, *defining)]),
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "versions": list(versions.values()),
    }
    if conversion_webhook and any(model in converted for model in defining):
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": conversion_webhook(metadata["name"])}
        spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }


def storage_model(models: Iterable[type[Object]]) -> type[Object]:
    """Of the models of one kind, that of the version in which it is stored."""
    defining = _defining(list(models))
    marked = {kind_of(model).version: model for model in defining if kind_of(model).storage}
    if len(marked) > 1:
        names = " and ".join(model.__name__ for model in marked.values())
        raise ConfigError(f"{names} each have storage=True, but a kind is stored in one version. Keep it on one")
    return min(marked.values() or defining, key=lambda model: _rank(kind_of(model).version))


def _defining(models: list[type[Object]]) -> list[type[Object]]:
    return [model for model in models if not kind_of(model).external] or models


def _names(kinds: Sequence[Kind]) -> Json:
    names: Json = {"kind": kinds[0].name, "plural": kinds[0].plural, "singular": kinds[0].name.lower()}
    if short_names := list(dict.fromkeys(name for kind in kinds for name in kind.short_names)):
        names["shortNames"] = short_names
    if categories := list(dict.fromkeys(name for kind in kinds for name in kind.categories)):
        names["categories"] = categories
    return names


def _require_alike(model: type[Object], stored: type[Object], versions: dict[str, Json]) -> None:
    own, hub = kind_of(model), kind_of(stored)
    schemas = (versions[kind.version]["schema"]["openAPIV3Schema"] for kind in (own, hub))
    if paths := list(dict.fromkeys(found.path or "the rules of the kind" for found in differences(*schemas))):
        more = f" and {len(paths) - _NAMED_DIFFERENCES} more" if len(paths) > _NAMED_DIFFERENCES else ""
        raise ConfigError(
            f"{own.name} {own.version} differs from its storage version {hub.version} in "
            f"{', '.join(paths[:_NAMED_DIFFERENCES])}{more}. With no conversion the server would drop or refuse what "
            f"is stored: add a Conversion[{model.__name__}, {stored.__name__}]"
        )


def _common_kind(models: Sequence[type[Object]]) -> Kind:
    first, kind = models[0].__name__, kind_of(models[0])
    if kind.group in BUILT_IN_GROUPS:
        raise ConfigError(f"{first} is in {kind.api_version}, which is built in. A CRD needs a group of your own")
    if "." not in kind.group:
        raise ConfigError(f"{first}: a CRD's group needs a dot. Give @resource a domain, such as example.com/v1")
    for model in models:
        other = kind_of(model)
        for what in ("group", "name", "plural", "namespaced"):
            if getattr(other, what) != getattr(kind, what):
                option = {"name": "kind", "namespaced": "scope"}.get(what, what)
                raise ConfigError(f"{first} and {model.__name__} differ in {option}. Make their @resource lines agree")
        for name in (other.name.lower(), other.plural, *other.short_names, *other.categories):
            if not _DNS_LABEL.fullmatch(name):
                raise ConfigError(
                    f"{model.__name__}: {name!r} cannot name a resource. In @resource, use letters and digits "
                    "for kind, and lower-case ones for plural, short_names and categories"
                )
    return kind


def _rank(version: str) -> tuple[int, int, int, str]:
    if match := _RANKED_VERSION.fullmatch(version):
        return (None, "beta", "alpha").index(match[2]), -int(match[1]), -int(match[3] or 0), ""
    return 3, 0, 0, version


def _version(models: Sequence[type[Object]], *, storage: bool) -> Json:
    model, kind, schema = models[0], kind_of(models[0]), _root_schema(models)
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
    if columns := [column for model in models for column in kind_of(model).columns]:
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


def _root_schema(models: Sequence[type[Object]]) -> Json:
    schemas = [schema_for(model) for model in models if issubclass(model, Resource) and not kind_of(model).external]
    if not schemas:
        return {"type": "object", PRESERVE_UNKNOWN: True}
    if any(schema != schemas[0] for schema in schemas):
        kind, names = kind_of(models[0]), " and ".join(f"{model.__module__}.{model.__name__}" for model in models)
        raise ConfigError(
            f"{names} each define {kind.name} in {kind.api_version}. Pass external=True to @resource on all but one"
        )
    return schemas[0]
