"""The kinds that CustomResourceDefinitions define. Only `apiextensions.k8s.io/v1` is read."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from trimtab.controller.codegen.schema import KindSchema, Schema, read_as
from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.resources import API_VERSION, Kind

_CRD_VERSION = "apiextensions.k8s.io/v1"
_Name = Annotated[str, Meta(min_length=1)]


class _Names(msgspec.Struct):
    kind: _Name
    plural: _Name


class _Validation(msgspec.Struct):
    root: Schema | None = field(default=None, name="openAPIV3Schema")


class _Version(msgspec.Struct):
    name: _Name
    served: bool = True
    storage: bool = False
    schema: _Validation | None = None


class _Spec(msgspec.Struct):
    group: _Name
    names: _Names
    scope: str | None
    versions: Annotated[list[_Version], Meta(min_length=1)]


class _Crd(msgspec.Struct):
    spec: _Spec


def kinds_in_crds(documents: Iterable[Mapping[str, Any]], source: str) -> list[KindSchema]:
    """Every served version of every CRD. Other objects are passed over, as install bundles are full of them."""
    crds = [document for document in documents if document.get("kind") == "CustomResourceDefinition"]
    if not crds:
        raise ConfigError(
            f"{source} holds no CustomResourceDefinition. Give the file that defines the kind, "
            "such as the output of `kubectl get crd NAME -o yaml`, or use --from-cluster GROUP/VERSION"
        )
    return [kind for crd in crds for kind in _kinds_in_crd(crd, source)]


def _kinds_in_crd(document: Mapping[str, Any], source: str) -> list[KindSchema]:
    metadata = document.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    subject = f"{source}: CRD {name or 'without a name'}"
    if document.get("apiVersion") != _CRD_VERSION:
        raise ConfigError(
            f"{subject} has apiVersion {document.get('apiVersion')}, which current clusters do not serve. "
            f"Use its {_CRD_VERSION} form"
        )
    spec = read_as(_Crd, document, subject, "Correct the CRD").spec
    if spec.scope not in ("Namespaced", "Cluster"):
        raise ConfigError(f"{subject}: spec.scope is {spec.scope!r}. Set it to Namespaced or Cluster")
    kinds = []
    for version in spec.versions:
        api_version = f"{spec.group}/{version.name}"
        if not API_VERSION.fullmatch(api_version):
            raise ConfigError(f"{subject}: {api_version!r} is no API version. Correct spec.group or spec.versions")
        if version.served:
            kind = Kind(api_version, spec.names.kind, spec.names.plural, namespaced=spec.scope == "Namespaced")
            root = version.schema.root if version.schema else None
            kinds.append(KindSchema(kind, root or Schema(), preferred=version.storage))
    if not kinds:
        raise ConfigError(f"{subject} serves no version. Set `served: true` on one of spec.versions")
    return kinds
