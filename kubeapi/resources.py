"""Top-level API objects, and the `@resource` decorator that ties a class to its kind."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import field

from trimtab.kubeapi.markers import Rule
from trimtab.kubeapi.meta import ObjectMeta
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.redaction import is_secret, secret_repr


class Resource(Model):
    """A top-level object. Its `apiVersion` and `kind` come from `@resource`."""

    metadata: ObjectMeta = field(default_factory=ObjectMeta)


class Unstructured(dict[str, Any]):
    """A top-level object as a plain mapping, for kinds that have no model. Subclass it under `@resource`."""

    def __repr__(self) -> str:
        return secret_repr(key_of(self)) if is_secret(self) else super().__repr__()


Object = Resource | Unstructured
ObjectT = TypeVar("ObjectT", bound=Object)


class Key(NamedTuple):
    """An object's identity within its kind. The namespace of a cluster-scoped object is empty."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`, in a generated CRD. One whose `priority` is above 0 shows only with `-o wide`."""

    name: str
    json_path: str
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"
    description: str = ""
    priority: int = 0
    format: str = ""


@dataclass(frozen=True)
class Scale:
    """Where `kubectl scale` and autoscalers find the wanted and the actual number of replicas, as paths on the wire.

    An autoscaler also needs `selector`, the path of a string that selects the Pods. By default there is none.
    """

    spec: str
    status: str
    selector: str = ""


@dataclass(frozen=True)
class Kind:
    """What `@resource` was told. A running controller takes plural and scope from the server's discovery instead."""

    api_version: str
    name: str
    plural: str
    namespaced: bool = True
    external: bool = False
    columns: tuple[Column, ...] = ()
    short_names: tuple[str, ...] = ()
    storage: bool = False
    categories: tuple[str, ...] = ()
    scale: Scale | None = None
    deprecated: bool | str = False
    rules: tuple[Rule, ...] = ()
    selectable: tuple[str, ...] = ()
    extra_json_schema: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    max_values: int | None = None
    is_plural_guessed: bool = dataclasses.field(default=False, compare=False)

    @functools.cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def is_secret(self) -> bool:
        return self.name == "Secret" and self.api_version == "v1"


API_VERSION = re.compile(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z]([-a-z0-9]*[a-z0-9])?")


def resource(
    api_version: str,
    *,
    kind: str | None = None,
    plural: str | None = None,
    scope: Literal["Namespaced", "Cluster"] = "Namespaced",
    external: bool = False,
    columns: Sequence[Column] = (),
    short_names: Sequence[str] = (),
    storage: bool = False,
    categories: Sequence[str] = (),
    scale: Scale | None = None,
    deprecated: bool | str = False,
    rules: Sequence[Rule] = (),
    selectable: Sequence[str] = (),
    extra_json_schema: Mapping[str, Any] | None = None,
    max_values: int | None = None,
) -> Callable[[type[ObjectT]], type[ObjectT]]:
    """Tie a `Resource` or `Unstructured` class to a kind. Kind and plural follow from the class name unless given.

    `external=True` says that another project defines the CRD, so the model may be partial. With `max_values`, an
    object that has more mappings, lists and scalars does not fit a `Resource`, which is found before any memory goes
    into models; by default there is no limit. The other options go into the generated CRD, and by default add nothing:

    - `storage=True` marks the version in which a kind is stored. Without one it is the highest, so v2 before v1.
    - `columns`, `short_names` and `categories` are for `kubectl get`, and `scale` is for `kubectl scale`.
    - `deprecated` is `True`, or the warning that the clients of this version get.
    - `rules` are checked on the whole object, and `extra_json_schema` has further keywords for its schema.
    - `selectable` has the paths, such as `.spec.host`, that a field selector may name.
    """
    if not isinstance(api_version, str) or not API_VERSION.fullmatch(api_version):
        raise ValueError(f"@resource needs an API version such as 'example.com/v1', not {api_version!r}")
    if scope not in ("Namespaced", "Cluster"):
        raise ValueError(f"@resource: scope must be 'Namespaced' or 'Cluster', not {scope!r}")
    for option, values, item in (
        ("columns", columns, Column),
        ("short_names", short_names, str),
        ("categories", categories, str),
        ("rules", rules, Rule),
        ("selectable", selectable, str),
    ):
        if isinstance(values, item | str) or not all(isinstance(value, item) for value in values):
            raise TypeError(f"@resource: {option} must be a list of {item.__name__}, not {values!r}")
    if not isinstance(scale, Scale | None):
        raise TypeError(f"@resource: scale must be a Scale, not {scale!r}")

    def decorate(cls: type[ObjectT]) -> type[ObjectT]:
        if not issubclass(cls, Resource | Unstructured):
            raise TypeError(f"{cls.__name__} is under @resource, so it must derive from Resource or Unstructured")
        name = kind or cls.__name__
        declared = Kind(
            api_version,
            name,
            plural or plural_of(name),
            namespaced=scope == "Namespaced",
            external=external or issubclass(cls, Unstructured),
            columns=tuple(columns),
            short_names=tuple(short_names),
            storage=storage,
            categories=tuple(categories),
            scale=scale,
            deprecated=deprecated,
            rules=tuple(rules),
            selectable=tuple(selectable),
            extra_json_schema=extra_json_schema or {},
            max_values=max_values,
            is_plural_guessed=not plural,
        )
        type.__setattr__(cls, "__kind__", declared)
        if declared.is_secret:
            type.__setattr__(cls, "__repr__", lambda secret: secret_repr(key_of(secret)))
            type.__setattr__(cls, "__rich_repr__", lambda secret: [str(key_of(secret))])
        return cls

    return decorate


def unstructured_model(kind: Kind) -> type[Unstructured]:
    return resource(kind.api_version, kind=kind.name)(type(kind.name, (Unstructured,), {}))


def plural_of(kind: str) -> str:
    name = kind.lower()
    if name.endswith(("s", "x", "ch", "sh")):
        return name + "es"
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + "s"


def kind_of(subject: type[Any] | Resource | Mapping[str, Any]) -> Kind:
    """The kind of a class under `@resource`, of its instance, or of a mapping with `apiVersion` and `kind`."""
    declared: Kind | None = getattr(subject, "__kind__", None)
    if declared is not None:
        return declared
    if not isinstance(subject, Mapping):
        name = getattr(subject, "__name__", type(subject).__name__)
        raise TypeError(f'{name} is no Kubernetes kind: put @resource("group/version") on its class')
    api_version, kind = subject.get("apiVersion"), subject.get("kind")
    if not (isinstance(api_version, str) and API_VERSION.fullmatch(api_version) and isinstance(kind, str) and kind):
        raise ValueError("an object given as a mapping needs `apiVersion` (such as apps/v1) and `kind`")
    return kind_named(api_version, kind)


@functools.lru_cache(maxsize=256)
def kind_named(api_version: str, name: str) -> Kind:
    """One that has no model."""
    return Kind(api_version, name, plural_of(name), external=True)


def key_of(obj: Resource | Mapping[str, Any]) -> Key:
    if isinstance(obj, Resource):
        return Key(obj.metadata.namespace, obj.metadata.name)
    metadata = obj.get("metadata")
    if not isinstance(metadata, Mapping):
        return Key("", "")
    return Key(metadata.get("namespace") or "", metadata.get("name") or "")
