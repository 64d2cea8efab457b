"""The one YAML reader: from parser events to JSON-like values, as kubectl and Helm make them."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from trimtab.kubeapi.yaml_scalars import Scalar, spelling, yaml_scalar
from trimtab.kubeapi.yaml_stream import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_EXPANDED,
    YamlError,
    YamlSyntaxError,
    line_of,
    yaml_events,
)

_TAG = "tag:yaml.org,2002:"
_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (int, float)}
_UNKNOWN_TAG = "a tag is not supported (quote a value that starts with !)"
# To YAML a no-break space is a letter, so without this check an indented key or a `key: value` would be misread.
_MISPLACED_NO_BREAK_SPACE = re.compile(r"(-|[\w./-]+:)?\xa0")


def yaml_values(
    data: bytes | str, *, max_bytes: int = MAX_BYTES, max_depth: int = MAX_DEPTH, max_expanded: int = MAX_EXPANDED
) -> list[Any]:
    """The documents that are not empty, as the JSON-like values that kubectl and Helm make of them.

    Its limits and its YamlError are those of `yaml_events`: by default 64 MiB, 100 levels, and 4 million characters
    through aliases. An alias shares its anchor's value, so copy before you edit.
    """
    return Composer(yaml_events(data, max_bytes=max_bytes, max_depth=max_depth, max_expanded=max_expanded)).documents()


class Composer:
    def __init__(
        self, events: Iterator[yaml.Event], *, max_nodes: int | None = None, refuse_slips: bool = False
    ) -> None:
        self._events = events
        self._max_nodes, self._nodes = max_nodes or math.inf, 0
        self._refuse_slips = refuse_slips
        self._anchors: dict[str | None, Any] = {}

    def documents(self) -> list[Any]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        return [root for _ in starts if (root := self._node(next(self._events))) is not None]

    def plain(self, event: yaml.ScalarEvent) -> Any:
        """A scalar with neither quotes nor a tag."""
        return _as_json(yaml_scalar(event.value), event)

    def key(self, value: Scalar, event: yaml.Event) -> str:
        return spelling(value)

    def merge(self, mapping: dict[str, Any], inherited: dict[str, Any]) -> None:
        """Against the YAML standard, a merge key overrides the keys above it."""
        mapping |= inherited

    def _node(self, event: yaml.Event) -> Any:
        self._nodes += 1
        if self._nodes > self._max_nodes:
            raise _error(f"there are more than {self._max_nodes} keys and values", event)
        # An anchor is bound where its node starts, as `yaml_events` assumes: one inside the node may reuse its name.
        if isinstance(event, yaml.ScalarEvent):
            self._anchors[event.anchor] = scalar = self._scalar(event)
            return scalar
        if isinstance(event, yaml.AliasEvent):
            return self._anchors[event.anchor]
        if isinstance(event, yaml.SequenceStartEvent) and event.tag in (None, "!", _TAG + "seq"):
            items: list[Any] = []
            self._anchors[event.anchor] = items
            items += map(self._node, self._children())
            return items
        if isinstance(event, yaml.MappingStartEvent) and event.tag in (None, "!", _TAG + "map"):
            mapping: dict[str, Any] = {}
            self._anchors[event.anchor] = mapping
            self._fill(mapping)
            return mapping
        raise _error(_UNKNOWN_TAG, event)

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _fill(self, mapping: dict[str, Any]) -> None:
        own = set()
        for event in self._children():
            if isinstance(key := self._node(event), dict | list):
                raise _error("a key is a list or a mapping (quote a value that starts with {)", event)
            value = self._node(next(self._events))
            if key == "<<" and _can_merge(event):
                self.merge(mapping, _inherited(value, event))
                continue
            if (name := self.key(key, event)) in own and self._refuse_slips:
                raise _error("a key appears twice in one mapping", event)
            own.add(name)
            mapping[name] = value

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        if event.tag is not None:
            return _tagged(event, event.tag)
        if not event.implicit[0]:
            return event.value
        if self._refuse_slips and "\xa0" in event.value and _MISPLACED_NO_BREAK_SPACE.match(event.value):
            raise YamlSyntaxError("a no-break space stands where YAML needs an ordinary one", line_of(event.start_mark))
        return self.plain(event)


def _can_merge(key: yaml.Event) -> bool:
    return isinstance(key, yaml.ScalarEvent) and (key.implicit[0] or key.tag == _TAG + "merge")


def _inherited(value: Any, key: yaml.Event) -> dict[str, Any]:
    """Of several mappings, the first wins."""
    inherited: dict[str, Any] = {}
    for base in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(base, dict):
            raise _error("a merge key expected a mapping or a list of them", key)
        inherited |= base
    return inherited


def _tagged(event: yaml.ScalarEvent, tag: str) -> Scalar:
    name = tag.removeprefix(_TAG) if tag.startswith(_TAG) else ""
    if tag == "!" or name in ("str", "timestamp", "merge"):
        return event.value
    if name == "binary":
        try:
            return base64.b64decode(event.value).decode()
        except ValueError:
            raise _error("a binary value is not UTF-8 text in base64", event) from None
    if name not in _TYPES:
        raise _error(_UNKNOWN_TAG, event)
    if type(value := yaml_scalar(event.value)) not in _TYPES[name]:
        raise _error(f"a value is not a valid {name} (remove its tag)", event)
    return _as_json(value, event)


def _as_json(value: Scalar, event: yaml.Event) -> Scalar:
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        raise _error("JSON has no .inf or .nan (quote the value)", event)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value  # Go writes 1.0 as 1


def _error(message: str, event: yaml.Event) -> YamlError:
    return YamlError(message, line_of(event.start_mark))
