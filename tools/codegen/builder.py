"""From schemas to definitions: which type each field has, and what it holds when absent.

A CRD's schema is enforced by the server, so its `required` and `enum` are trusted. The schemas of Kubernetes' own kinds
only describe Go types and change between releases, so little in them is required and their enums are plain strings.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.resources import Kind
from trimtab.tools.codegen import definitions as defs
from trimtab.tools.codegen.definitions import (
    Absent,
    Alias,
    Choice,
    Class,
    Collection,
    Field,
    Imported,
    Marked,
    Module,
    Type,
    bare,
    call,
)
from trimtab.tools.codegen.keywords import annotations_for, changed_keywords, implied_keywords, take_rules
from trimtab.tools.codegen.names import ModuleScope, class_name
from trimtab.tools.codegen.schema import KindSchema, Schema
from trimtab.tools.codegen.source import fits_a_docstring

MAX_DEPTH = 48
MAX_COLLECTION_DEPTH = 3  # lists and maps directly within each other; deeper items are `Any`

_META = "io.k8s.apimachinery.pkg.apis.meta.v1."
_WELL_KNOWN = {
    _META + "Condition": defs.CONDITION,
    _META + "LabelSelector": defs.LABEL_SELECTOR,
    _META + "LabelSelectorRequirement": Imported("trimtab.kubeapi", "LabelSelectorRequirement"),
    _META + "MicroTime": defs.STR,  # the server wants exactly six decimals, which a datetime drops when they are zero
    _META + "ObjectMeta": defs.OBJECT_META,
    _META + "OwnerReference": Imported("trimtab.kubeapi", "OwnerReference"),
    "io.k8s.apimachinery.pkg.api.resource.Quantity": Imported("trimtab.kubeapi.quantity", "QuantityText"),
    "io.k8s.apimachinery.pkg.runtime.RawExtension": defs.ANY,
}
_SCALARS = {"boolean": defs.BOOL, "integer": defs.INT, "number": defs.NUMBER, "string": defs.STR}
_STRING_FORMATS = {"byte": defs.BYTES, "date-time": defs.DATETIME}

_NATIVE = ("io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator.")
# Where a native schema requires one of these, the server never defaults it and never stores an object without it.
_IDENTIFYING = frozenset({"claimName", "containerPort", "key", "kind", "mountPath", "name", "path", "port", "type"})
# The way from an object down to its pod's spec, which authors walk without checking for None.
_SKELETON = frozenset({"jobTemplate", "metadata", "spec", "status", "template"})

_OBJECT_HEADER = {
    "apiVersion": Schema(type="string"),
    "kind": Schema(type="string"),
    "metadata": Schema(ref=_META + "ObjectMeta"),
}
_CONDITION_OUTLINE = {
    "lastTransitionTime": "string",
    "message": "string",
    "observedGeneration": "integer",
    "reason": "string",
    "status": "string",
    "type": "string",
}
_REQUIREMENT_OUTLINE = {"key": "string", "operator": "string", "values": "array"}
# msgspec refuses these in a wire name. Such a field stays undeclared, and is kept like any other undeclared field.
_UNDECLARABLE = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')


class _Place(NamedTuple):
    """Where a schema is: under which kind or named schema, and by which fields from there."""

    owner: Class
    native: bool
    path: tuple[str, ...] = ()
    depth: int = 0

    def inside(self, wire_name: str) -> "_Place":
        return self._replace(path=(*self.path, wire_name), depth=self.depth + 1)

    def candidates(self) -> list[str]:
        """The owner's name with the last field's, then with more and more of the path."""
        return [self.owner.name + class_name(" ".join(self.path[-count:])) for count in range(1, 4)]

    def __str__(self) -> str:
        return ".".join((self.owner.name, *self.path))


def build_module(
    kinds: Sequence[KindSchema],
    components: Mapping[str, Schema],
    *,
    also: Sequence[str] = (),
    elsewhere: Mapping[str, Imported] | None = None,
) -> Module:
    """Define the kinds, the components named in `also`, and what they use that is not defined `elsewhere`."""
    builder = _Builder(components, {**_WELL_KNOWN, **(elsewhere or {})})
    return builder.build(kinds, also)


class _Builder:
    def __init__(self, components: Mapping[str, Schema], imported: Mapping[str, Imported]) -> None:
        self._components = components
        self._imported = imported
        self._scope = ModuleScope(name for module, name in imported.values() if module)
        self._named: dict[str, Class] = {}
        self._inline: dict[object, Choice | Class | Alias] = {}
        self._started: set[Class] = set()
        self._definitions: list[Choice | Class | Alias] = []
        self._recursive = False

    def build(self, kinds: Sequence[KindSchema], also: Sequence[str]) -> Module:
        classes: dict[Kind, Class] = {}
        for entry in sorted(kinds, key=lambda entry: not entry.preferred):
            classes[entry.kind] = self._declare(_kind_names(entry.kind), entry.schema, entry.kind)
            if entry.component:
                self._named[entry.component] = classes[entry.kind]
        for entry in kinds:
            model, native = classes[entry.kind], entry.component.startswith(_NATIVE)
            self._complete(entry.schema, _Place(model, native))
            if model.fields and not native:
                model.kind = _with_root_keywords(entry, model)
        for component in also:
            self._component(component, depth=0)
        for definition in sorted(self._inline.values(), key=lambda definition: definition.depth):
            definition.name = self._scope.claim(definition.candidates)
        return Module(self._definitions, self._recursive)

    def _declare(self, candidates: list[str], schema: Schema, kind: Kind | None = None) -> Class:
        return Class(candidates, 0, self._scope.claim(candidates), _docstring(schema), kind)

    def _complete(self, schema: Schema, place: _Place) -> None:
        model = place.owner
        if model in self._started:
            self._recursive |= model.fields is None
            return
        self._started.add(model)
        model.fields = self._fields(schema, place)
        self._definitions.append(model)

    def _component(self, name: str, depth: int) -> Type:
        if name in self._imported:
            return self._imported[name]
        schema = self._components.get(name)
        if schema is None:
            raise ConfigError(f"a schema refers to {name!r}, which is not defined. Write the schema out in its place")
        if name not in self._named:
            if not schema.properties:
                unnamed = Class([], 0, class_name(name.rpartition(".")[2]))
                return self._type(schema, _Place(unnamed, name.startswith(_NATIVE), depth=depth + 1))
            parts = name.split(".")
            self._named[name] = self._declare([class_name(" ".join(parts[-count:])) for count in (1, 3)], schema)
        self._complete(schema, _Place(self._named[name], name.startswith(_NATIVE), depth=depth))
        return self._named[name]

    def _type(self, schema: Schema, place: _Place, collections: int = 0) -> Type:
        if place.depth > MAX_DEPTH:
            raise ConfigError(f"{place} is nested more than {MAX_DEPTH} levels deep. Write this model by hand")
        if schema.target:
            return self._component(schema.target, place.depth)
        if schema.int_or_string or schema.format == "int-or-string":
            return defs.INT_OR_STRING
        if schema.type == "string":
            return self._string(schema, place)
        if schema.type in _SCALARS:
            return _SCALARS[schema.type]
        if schema.type not in ("array", "object", ""):
            raise ConfigError(
                f"{place} has the type {schema.type!r}. Use array, boolean, integer, number, object or string"
            )
        if schema.type == "object" and schema.properties:
            return _meta_type_like(schema) or self._object(schema, place, is_item=collections > 0)
        if not schema.type or collections == MAX_COLLECTION_DEPTH:
            return defs.ANY
        shape, item = ("list", schema.items) if schema.type == "array" else ("dict", schema.additional_properties)
        if not isinstance(item, Schema):
            return Collection(shape, defs.ANY)
        return Collection(shape, self._item(item, place, collections + 1), item.nullable)

    def _item(self, schema: Schema, place: _Place, collections: int) -> Type:
        return self._annotated(self._type(schema, place, collections), schema, place, absent=None)

    def _annotated(self, held: Type, schema: Schema, place: _Place, *, absent: Absent | None) -> Type:
        """The type with all that its schema says besides. `absent` is None for an item of a list or map."""
        if place.native or schema.target or not schema.keywords:
            return held
        is_field = absent is not None
        implied = implied_keywords(held, nullable=schema.nullable, optional=is_field and absent is not Absent.ERROR)
        if is_field and (description := _docstring(schema)):
            implied["description"] = description
        has_inner_defaults = any(child.default is not None for child in (schema.properties or {}).values())
        if absent is Absent.EMPTY and isinstance(held, Class) and has_inner_defaults and place.path != ("status",):
            implied["default"] = {}
        annotations = annotations_for(held, schema, changed_keywords(_own_keywords(held, schema), implied))
        if not annotations:
            return held
        marked = Marked(held, tuple(annotations))
        if held in (defs.CONDITION, defs.LABEL_SELECTOR):
            return self._shared(place, marked, Alias(place.candidates(), place.depth, marked=marked))
        return marked

    def _string(self, schema: Schema, place: _Place) -> Type:
        values = tuple(dict.fromkeys(value for value in schema.enum or () if isinstance(value, str)))
        if place.native or not values or any(not isinstance(value, str | None) for value in schema.enum or ()):
            return _STRING_FORMATS.get(schema.format, defs.STR)
        return self._shared(place, values, Choice(place.candidates(), place.depth, values=values))

    def _object(self, schema: Schema, place: _Place, *, is_item: bool) -> Type:
        fields = self._fields(schema, place)
        description = _docstring(schema) if is_item else ""  # a field's goes below its attribute
        model = Class(place.candidates(), place.depth, description=description, fields=fields)
        return self._shared(place, (description, *fields), model)

    def _shared(self, place: _Place, shape: object, definition: Choice | Class | Alias) -> Type:
        """A CRD spells a type out wherever it is used. Fields of one name and shape get one definition."""
        known = self._inline.setdefault((place.owner, place.path[-1:], shape), definition)
        if known is definition:
            self._definitions.append(definition)
        known.depth = min(known.depth, place.depth)
        return known

    def _fields(self, schema: Schema, place: _Place) -> list[Field]:
        properties = schema.properties or {}
        if place.owner.kind and not place.path:
            properties = {name: child for name, child in properties.items() if name not in _OBJECT_HEADER}
        elif schema.embedded_resource:
            properties = properties | _OBJECT_HEADER
        required = set(schema.required or ())
        fields = []
        for wire_name, child in properties.items():
            if not _UNDECLARABLE.search(wire_name):
                inner = place.inside(wire_name)
                held = self._type(child, inner)
                absent = _when_absent(held, inner, required=wire_name in required and _must_be_given(child, inner))
                if child.default and absent is Absent.EMPTY and isinstance(held, Collection) and not place.native:
                    absent = Absent.NONE  # to the server, an empty one is not the same
                held = self._annotated(held, child, inner, absent=absent)
                if wire_name in required and absent is Absent.EMPTY and not place.native:
                    held = _always_sent(held)
                fields.append(Field(wire_name, held, absent, _docstring(child)))
        return fields


def _docstring(schema: Schema) -> str:
    return schema.description if schema.description and fits_a_docstring(schema.description) else ""


def _always_sent(held: Type) -> Type:
    if not isinstance(bare(held), Collection):
        return held
    return Marked(bare(held), (*(held.annotations if isinstance(held, Marked) else ()), call("AlwaysSent")))


def _own_keywords(held: Type, schema: Schema) -> Json:
    """A schema's keywords, without the schemas that the type's fields and items give back by themselves."""
    keywords = dict(schema.keywords)
    if isinstance(held, Class):
        header = _OBJECT_HEADER if schema.embedded_resource else {}
        declared = {field.wire_name for field in held.fields or ()} - header.keys()
        given = keywords.pop("properties")
        if others := {name: given.get(name) for name in (*given, *header) if name not in declared}:
            keywords["properties"] = others
    elif isinstance(held, Collection) and held.shape == "list":
        keywords.pop("items", None)
    elif isinstance(held, Collection) and held.item != defs.ANY:
        keywords.pop("additionalProperties", None)
    return keywords


def _with_root_keywords(entry: KindSchema, model: Class) -> Kind:
    keywords = _own_keywords(model, entry.schema)
    # The server has its own schemas for the header. A CRD can only narrow them, as with a limit on the name.
    others = {
        name: schema
        for name, schema in keywords.pop("properties", {}).items()
        if name not in _OBJECT_HEADER or (schema and schema.keys() - {"type", "description", "allOf", "$ref"})
    }
    implied = implied_keywords(model, nullable=False, optional=False)
    changed = changed_keywords(keywords | ({"properties": others} if others else {}), implied)
    return dataclasses.replace(entry.kind, rules=tuple(take_rules(changed)), extra_json_schema=changed)


def _kind_names(kind: Kind) -> list[str]:
    group = kind.group.partition(".")[0]
    return [class_name(text) for text in (kind.name, f"{kind.name} {kind.version}", f"{group} {kind.name}")]


def _must_be_given(schema: Schema, place: _Place) -> bool:
    """Whether a field that its schema calls required is required in the model too."""
    if place.native:
        return place.path[-1] in _IDENTIFYING
    # A status starts out absent and is filled in field by field.
    in_status = place.path[0] == "status" and len(place.path) <= 2
    return not (schema.nullable or schema.default is not None or in_status)


def _when_absent(held: Type, place: _Place, *, required: bool) -> Absent:
    if required:
        return Absent.ERROR
    if isinstance(held, Collection) or held == defs.OBJECT_META:
        return Absent.EMPTY
    on_skeleton = place.path[-1] in _SKELETON and (place.native or len(place.path) == 1)
    if on_skeleton and isinstance(held, Class) and held.fields is not None:
        return Absent.NONE if any(field.absent is Absent.ERROR for field in held.fields) else Absent.EMPTY
    if on_skeleton and isinstance(held, Imported) and held.name == "PodTemplateSpec":
        return Absent.EMPTY
    return Absent.NONE


def _meta_type_like(schema: Schema) -> Imported | None:
    """Our own `Condition` or `LabelSelector` for a CRD's copy of it, so that the helpers for those types apply."""
    properties = schema.properties or {}
    if _outline(schema) == _CONDITION_OUTLINE and {"type", "status"} <= set(schema.required or ()):
        statuses = sorted(map(repr, properties["status"].enum or ()))
        is_time = properties["lastTransitionTime"].format == "date-time"
        return defs.CONDITION if is_time and statuses == ["'False'", "'True'", "'Unknown'"] else None
    if _outline(schema) == {"matchExpressions": "array", "matchLabels": "object"}:
        label, term = properties["matchLabels"].additional_properties, properties["matchExpressions"].items
        if isinstance(label, Schema) and label.type == "string" and term and _outline(term) == _REQUIREMENT_OUTLINE:
            return defs.LABEL_SELECTOR if {"key", "operator"} <= set(term.required or ()) else None
    return None


def _outline(schema: Schema) -> dict[str, str]:
    return {name: child.type for name, child in (schema.properties or {}).items()}
