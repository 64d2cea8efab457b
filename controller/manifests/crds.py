"""CustomResourceDefinitions from models.

A kind with several versions is stored in the one that Kubernetes ranks highest (v2, v1, v1beta1, v1alpha1). There is
no conversion between them, so the server drops a field that the stored version lacks.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from trimtab.controller.manifests.schema import PRESERVE_UNKNOWN, schema_for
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


def crds_for(models: Iterable[type[Object]], *, stand_ins: bool) -> list[Json]:
    """One CRD for each kind that is not built in, sorted by name. External kinds get one only with `stand_ins`."""
    by_kind: defaultdict[tuple[str, str], list[type[Object]]] = defaultdict(list)
    for model in models:
        kind = kind_of(model)
        if kind.group not in BUILT_IN_GROUPS and (stand_ins or not kind.external):
            by_kind[kind.group, kind.name].append(model)
    return sorted(map(crd_for, by_kind.values()), key=lambda crd: crd["metadata"]["name"])


def crd_for(models: Iterable[type[Object]]) -> Json:
    """The CRD of one kind, from a model for each version.

    If all are external it is a stand-in, which stores anything unchanged. Otherwise the external ones are ignored.
    """
    distinct = list(dict.fromkeys(models))
    if not distinct:
        raise ValueError("a CRD needs at least one model")
    defining = [model for model in distinct if not kind_of(model).external] or distinct
    kind = _common_kind(defining)
    by_version: defaultdict[str, list[type[Object]]] = defaultdict(list)
    for model in defining:
        by_version[kind_of(model).version].append(model)
    ranked = sorted(by_version, key=_rank)
    metadata: Json = {"name": f"{kind.plural}.{kind.group}"}
    if f".{kind.group}".endswith((".k8s.io", ".kubernetes.io")):  # the server wants this of such groups
        metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved, generated from a model"}
    names: Json = {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower()}
    if short_names := sorted({name for model in defining for name in kind_of(model).short_names}):
        names["shortNames"] = short_names
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": {
            "group": kind.group,
            "names": names,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [_version(by_version[name], storage=name == ranked[0]) for name in ranked],
        },
    }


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
        for name in (other.name.lower(), other.plural, *other.short_names):
            if not _DNS_LABEL.fullmatch(name):
                raise ConfigError(
                    f"{model.__name__}: {name!r} cannot name a resource. In @resource, use letters and digits "
                    "for kind, and lower-case ones for plural and short_names"
                )
    return kind


def _rank(version: str) -> tuple[int, int, int, str]:
    if match := _RANKED_VERSION.fullmatch(version):
        return (None, "beta", "alpha").index(match[2]), -int(match[1]), -int(match[3] or 0), ""
    return 3, 0, 0, version


def _version(models: Sequence[type[Object]], *, storage: bool) -> Json:
    kind = kind_of(models[0])
    version: Json = {"name": kind.version, "served": True, "storage": storage}
    # An Unstructured does not say whether it has a status, and most kinds do.
    if any(not issubclass(model, Resource) or "status" in model.__struct_encode_fields__ for model in models):
        version["subresources"] = {"status": {}}
    if columns := [column for model in models for column in kind_of(model).columns]:
        version["additionalPrinterColumns"] = _printer_columns(columns, models[0])
    return version | {"schema": {"openAPIV3Schema": _root_schema(models)}}


def _printer_columns(columns: Sequence[Column], model: type[Object]) -> list[Json]:
    by_name: dict[str, Json] = {}
    for column in (*columns, _AGE):  # kubectl shows the age by itself only where there are no columns
        if not column.json_path.startswith("."):
            raise ConfigError(f"{model.__name__}: the path of column {column.name!r} must start with a dot: .spec.size")
        by_name.setdefault(
            column.name.lower(), {"name": column.name, "type": column.type, "jsonPath": column.json_path}
        )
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
