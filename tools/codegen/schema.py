"""The part of an OpenAPI v3 schema that decides a model's shape, with all its keywords beside it."""

from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import field

from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.resources import Kind

T = TypeVar("T")


class GroupVersionKind(msgspec.Struct, frozen=True):
    group: str
    version: str
    kind: str

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


class Schema(msgspec.Struct, rename="camel"):
    type: str = ""
    format: str = ""
    description: str | None = None
    properties: "dict[str, Schema] | None" = None
    additional_properties: "Schema | bool | None" = None
    items: "Schema | None" = None
    required: list[str] | None = None
    enum: list[Any] | None = None
    default: Any = None
    nullable: bool = False
    all_of: "list[Schema] | None" = None
    ref: str = field(default="", name="$ref")
    int_or_string: bool = field(default=False, name="x-kubernetes-int-or-string")
    embedded_resource: bool = field(default=False, name="x-kubernetes-embedded-resource")
    kinds: tuple[GroupVersionKind, ...] = field(default=(), name="x-kubernetes-group-version-kind")
    keywords: dict[str, Any] = field(default_factory=dict, name="x-trimtab-keywords")

    def remember(self, keywords: dict[str, Any]) -> None:
        """Keep the mapping that this schema was read from, at every depth."""
        self.keywords = keywords
        for name, child in (self.properties or {}).items():
            child.remember(keywords["properties"][name])
        for keyword, item in (("items", self.items), ("additionalProperties", self.additional_properties)):
            if isinstance(item, Schema):
                item.remember(keywords[keyword])

    @property
    def target(self) -> str:
        """The name of the schema that this one refers to, if any. The server wraps a described `$ref` in `allOf`."""
        ref = self.ref or (self.all_of[0].ref if self.all_of else "")
        return ref.removeprefix("#/components/schemas/")


class KindSchema(NamedTuple):
    """A kind to print a model for."""

    kind: Kind
    schema: Schema
    component: str = ""  # its name in an OpenAPI document
    preferred: bool = True  # of a kind's versions, this one gets the plain class name
    losses: tuple[str, ...] = ()  # what its CRD has and a model cannot say


def read_as(cls: type[T], content: object, subject: str, cure: str) -> T:
    try:
        return msgspec.convert(content, cls)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ConfigError(f"{subject}: {error}. {cure}") from None
    except RecursionError:
        raise ConfigError(f"{subject} is nested too deeply. {cure}") from None
