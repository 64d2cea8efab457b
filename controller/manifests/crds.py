"""CustomResourceDefinitions from models.

A kind with several versions is stored in the one marked `storage=True`, or else in the one that Kubernetes ranks
highest (v2, v1, v1beta1, v1alpha1). Without conversion the server drops what the stored version lacks, so a version
that differs from it needs a `Conversion`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from trimtab.controller.manifests.crd_versions import root_schema, version_entry
from trimtab.controller.manifests.differences import differences
from trimtab.controller.manifests.readiness import ready_condition_of
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, kind_of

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

_DNS_LABEL = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_RANKED_VERSION = re.compile(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?")
_NAMED_DIFFERENCES = 8


def crds_for(
    models: Iterable[type[Object]],
    *,
    stand_ins: bool,
    converted: Collection[type[Object]] = (),
    ready_conditions: Mapping[type[Object], str | None] | None = None,
) -> list[Json]:
    """One CRD for each kind that is not built in, sorted by name. External kinds get one only with `stand_ins`.

    The other options are those of `crd_for`.
    """
    by_kind: defaultdict[tuple[str, str], list[type[Object]]] = defaultdict(list)
    for model in models:
        kind = kind_of(model)
        if kind.group not in BUILT_IN_GROUPS and (stand_ins or not kind.external):
            by_kind[kind.group, kind.name].append(model)
    crds = (crd_for(found, converted=converted, ready_conditions=ready_conditions) for found in by_kind.values())
    return sorted(crds, key=lambda crd: crd["metadata"]["name"])


def crd_for(
    models: Iterable[type[Object]],
    *,
    converted: Collection[type[Object]] = (),
    ready_conditions: Mapping[type[Object], str | None] | None = None,
) -> Json:
    """The CRD of one kind, from a model for each version.

    If all are external it is a stand-in, which stores anything unchanged. Otherwise the external ones are ignored.
    `converted` has the models that a `Conversion` takes to and from the storage version.

    A kind whose status has `conditions: list[Condition]` gets a column for `Ready`, and a default status that does not
    look healthy. `ready_conditions` gives a model another condition's name, or None for neither.
    """
    distinct = list(dict.fromkeys(models))
    if not distinct:
        raise ValueError("a CRD needs at least one model")
    defining = _defining(distinct)
    kind, stored = _common_kind(defining), storage_model(defining)
    by_version: defaultdict[str, list[type[Object]]] = defaultdict(list)
    for model in defining:
        by_version[kind_of(model).version].append(model)
    schemas = {name: root_schema(by_version[name]) for name in sorted(by_version, key=_rank)}
    for model in defining:
        if model not in converted:
            _require_alike(model, stored, schemas)
    versions = [
        version_entry(
            by_version[name],
            schema,
            storage=stored in by_version[name],
            ready=ready_condition_of(by_version[name][0], ready_conditions or {}),
        )
        for name, schema in schemas.items()
    ]
    metadata: Json = {"name": f"{kind.plural}.{kind.group}"}
    if f".{kind.group}".endswith((".k8s.io", ".kubernetes.io")):  # the server wants this of such groups
        metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved, generated from a model"}
    spec: Json = {
        "group": kind.group,
        "names": _names([kind_of(model) for model in (stored, *defining)]),
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "versions": versions,
    }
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


def _require_alike(model: type[Object], stored: type[Object], schemas: dict[str, Json]) -> None:
    own, hub = kind_of(model), kind_of(stored)
    changed = differences(schemas[own.version], schemas[hub.version])
    if paths := list(dict.fromkeys(found.path or "the rules of the kind" for found in changed)):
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
