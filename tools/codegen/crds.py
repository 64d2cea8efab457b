"""The kinds that CustomResourceDefinitions define. Only `apiextensions.k8s.io/v1` is read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.resources import API_VERSION, Column, Kind, Scale
from trimtab.tools.codegen.schema import KindSchema, Schema, read_as

_CRD_VERSION = "apiextensions.k8s.io/v1"
_ABOUT_THE_FILE = ("controller-gen.kubebuilder.io/version", "kubectl.kubernetes.io/last-applied-configuration")
_Name = Annotated[str, Meta(min_length=1)]


class _Names(msgspec.Struct, rename="camel"):
    kind: _Name
    plural: _Name
    singular: str = ""
    list_kind: str = ""
    short_names: tuple[str, ...] | None = None
    categories: tuple[str, ...] | None = None


class _Validation(msgspec.Struct):
    root: Schema | None = field(default=None, name="openAPIV3Schema")


class _Column(msgspec.Struct, rename="camel"):
    name: str
    json_path: str
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"
    description: str = ""
    priority: int = 0
    format: str = ""


class _Scale(msgspec.Struct, rename="camel"):
    spec_replicas_path: str
    status_replicas_path: str
    label_selector_path: str = ""


class _Subresources(msgspec.Struct):
    status: dict[str, Any] | None = None
    scale: _Scale | None = None


class _Selectable(msgspec.Struct, rename="camel"):
    json_path: str


class _Version(msgspec.Struct, rename="camel"):
    name: _Name
    served: bool = True
    storage: bool = False
    schema: _Validation | None = None
    deprecated: bool = False
    deprecation_warning: str | None = None
    subresources: _Subresources | None = None
    additional_printer_columns: list[_Column] | None = None
    selectable_fields: list[_Selectable] | None = None


class _Conversion(msgspec.Struct):
    strategy: str = "None"


class _Spec(msgspec.Struct):
    group: _Name
    names: _Names
    scope: str | None
    versions: Annotated[list[_Version], Meta(min_length=1)]
    conversion: _Conversion | None = None


class _Metadata(msgspec.Struct):
    labels: dict[str, Any] | None = None
    annotations: dict[str, Any] | None = None


class _Crd(msgspec.Struct):
    spec: _Spec
    metadata: _Metadata | None = None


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
    crd = read_as(_Crd, document, subject, "Correct the CRD")
    spec = crd.spec
    if spec.scope not in ("Namespaced", "Cluster"):
        raise ConfigError(f"{subject}: spec.scope is {spec.scope!r}. Set it to Namespaced or Cluster")
    kinds = []
    for version, given in zip(spec.versions, document["spec"]["versions"], strict=True):
        api_version = f"{spec.group}/{version.name}"
        if not API_VERSION.fullmatch(api_version):
            raise ConfigError(f"{subject}: {api_version!r} is no API version. Correct spec.group or spec.versions")
        if version.served:
            root = version.schema.root if version.schema else None
            if root:
                root.remember(given["schema"]["openAPIV3Schema"])
            losses = (*_losses(crd), *_losses_in_version(version, root or Schema()))
            kinds.append(KindSchema(_kind(spec, version), root or Schema(), preferred=version.storage, losses=losses))
    if not kinds:
        raise ConfigError(f"{subject} serves no version. Set `served: true` on one of spec.versions")
    return kinds


def _kind(spec: _Spec, version: _Version) -> Kind:
    scale = version.subresources.scale if version.subresources else None
    return Kind(
        f"{spec.group}/{version.name}",
        spec.names.kind,
        spec.names.plural,
        namespaced=spec.scope == "Namespaced",
        columns=tuple(Column(**msgspec.structs.asdict(column)) for column in version.additional_printer_columns or ()),
        short_names=spec.names.short_names or (),
        categories=spec.names.categories or (),
        storage=version.storage and len(spec.versions) > 1,
        scale=Scale(*msgspec.structs.astuple(scale)) if scale else None,
        deprecated=version.deprecated and (version.deprecation_warning or True),
        selectable=tuple(entry.json_path for entry in version.selectable_fields or ()),
    )


def _losses(crd: _Crd) -> Iterator[str]:
    names, metadata = crd.spec.names, crd.metadata or _Metadata()
    if names.singular not in ("", names.kind.lower()):
        yield f"would lack the singular name {names.singular}"
    if names.list_kind not in ("", f"{names.kind}List"):
        yield f"would lack the listKind {names.list_kind}"
    if keys := [key for key in (*(metadata.labels or ()), *(metadata.annotations or ())) if key not in _ABOUT_THE_FILE]:
        yield f"would lack the labels and annotations {', '.join(keys)}"
    if crd.spec.conversion and crd.spec.conversion.strategy != "None":
        yield "would lack the conversion webhook, until you write a Conversion"
    for version in crd.spec.versions:
        if not version.served:
            yield f"would lack the version {version.name}, which is not served"


def _losses_in_version(version: _Version, root: Schema) -> Iterator[str]:
    is_subresource = version.subresources is not None and version.subresources.status is not None
    if is_subresource != ("status" in (root.properties or ())) and root.properties:
        yield f"would {'lack the' if is_subresource else 'gain a'} status subresource in {version.name}"
    columns = [column.name.lower() for column in version.additional_printer_columns or ()]
    if columns and "age" not in columns:
        yield f"would gain an Age column in {version.name}"
    if len(set(columns)) < len(columns):
        yield f"would have only the first of the columns that share a name in {version.name}"
