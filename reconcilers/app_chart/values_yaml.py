"""Reads a values document as Helm does, and writes one in a canonical form. No message quotes the document."""

import base64
import io
from collections.abc import Iterator
from typing import TypeAlias

import yaml

from trimtab.kubeapi import YamlError, yaml_events
from trimtab.reconcilers.app_chart.scalars import NULL, Typed, resolve

MAX_BYTES = 2**20
MAX_DEPTH = 100

Value: TypeAlias = "dict[str, Value] | list[Value] | Typed | str"
Values: TypeAlias = dict[str, Value]

_TAG = "tag:yaml.org,2002:"
_YAML_1_1 = yaml.resolver.Resolver()


class BadValues(Exception):
    """The message is one of our own phrases, and so is safe to show for a Secret."""


def parse(data: bytes) -> Values:
    """Raises BadValues or YamlError. Aliases share their anchor's value, so the result must not be edited."""
    try:
        data.decode()  # the parser would also take UTF-16
    except UnicodeDecodeError:
        raise BadValues("it is not UTF-8 text") from None
    events = yaml_events(data, max_bytes=MAX_BYTES, max_depth=MAX_DEPTH, max_expanded=MAX_BYTES)
    roots = (_Composer(events).node(next(events)) for event in events if isinstance(event, yaml.DocumentStartEvent))
    match [root for root in roots if root != NULL]:
        case []:
            return {}
        case [dict() as values]:
            return values
        case [_]:
            raise BadValues("its document is not a mapping")
        case _:
            raise BadValues("it has several YAML documents")


class _Composer:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, Value] = {}

    def node(self, event: yaml.Event) -> Value:
        # An anchor is bound where its node starts, as `yaml_events` assumes: one inside the node may reuse its name.
        match event:
            case yaml.AliasEvent():
                return self._anchors[event.anchor]
            case yaml.ScalarEvent():
                self._anchors[event.anchor] = scalar = _scalar(event)
                return scalar
            case yaml.SequenceStartEvent() if event.tag in (None, "!", _TAG + "seq"):
                items: list[Value] = []
                self._anchors[event.anchor] = items
                items += [self.node(item) for item in self._children()]
                return items
            case yaml.MappingStartEvent() if event.tag in (None, "!", _TAG + "map"):
                mapping: Values = {}
                self._anchors[event.anchor] = mapping
                mapping |= self._mapping()
                return mapping
        raise _bad(event, "a tag that is not supported")

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> Values:
        inherited: Values = {}
        own: Values = {}
        for event in self._children():
            key, value = self.node(event), self.node(next(self._events))
            if isinstance(key, dict | list):
                raise _bad(event, "a key that is a list or a mapping")
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and event.implicit[0]:
                for base in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise _bad(event, "a merge key whose value is not a mapping")
                    inherited |= base
            else:
                own[key if isinstance(key, str) else key.text] = value
        return inherited | own


def _scalar(event: yaml.ScalarEvent) -> Typed | str:
    if event.tag is None:
        return resolve(event.value) if event.implicit[0] else event.value
    if event.tag in ("!", _TAG + "str", _TAG + "timestamp"):
        return event.value
    if event.tag == _TAG + "binary":
        try:
            return base64.b64decode(event.value).decode()
        except ValueError:
            raise _bad(event, "a binary value that is not UTF-8 text in base64") from None
    value = resolve(event.value)
    if isinstance(value, Typed) and event.tag in (_TAG + value.type, _TAG + value.type.replace("int", "float")):
        return value
    raise _bad(event, "a tag that is not supported or does not fit its value")


def _bad(event: yaml.Event, what: str) -> BadValues:
    return BadValues(f"line {event.start_mark.line + 1 if event.start_mark else 1} has {what}")


def describe(error: BadValues | YamlError, *, is_secret: bool) -> str:
    if isinstance(error, BadValues):
        return str(error)
    if is_secret:
        return f"at line {error.line} it is not valid YAML, or is past the limit of size or nesting"
    return f"at line {error.line}, {error}"


def render(values: Values) -> bytes:
    """Raises BadValues as soon as the text passes the limit."""
    text = _emit(values, yaml.CSafeDumper)
    # libyaml quotes and escapes any text with a character above U+FFFF, such as an emoji. The slower emitter does not.
    return _emit(values, yaml.SafeDumper) if b"\\U00" in text else text


def _emit(values: Values, dumper: type[yaml.CSafeDumper | yaml.SafeDumper]) -> bytes:
    output = _BoundedOutput()
    yaml.emit(_document(values), output, Dumper=dumper, width=MAX_BYTES, allow_unicode=True)
    return output.getvalue()


class _BoundedOutput(io.BytesIO):
    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        if self.tell() + len(data) > MAX_BYTES:
            raise BadValues("the merged values are larger than 1 MiB")
        return super().write(data)


def _document(values: Values) -> Iterator[yaml.Event]:
    yield from (yaml.StreamStartEvent(encoding="utf-8"), yaml.DocumentStartEvent(explicit=False))
    yield from _events(values)
    yield from (yaml.DocumentEndEvent(explicit=False), yaml.StreamEndEvent())


def _events(value: Value) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key in sorted(value):
            yield _string(key)
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _string(value) if isinstance(value, str) else yaml.ScalarEvent(None, None, (True, True), value.text)


def _string(text: str) -> yaml.ScalarEvent:
    """The emitter adds the quotes that syntax needs. This adds those that Helm or YAML 1.1 needs to see a string."""
    style = None
    if any(separator in text for separator in "\x85\u2028\u2029"):
        style = '"'
    elif "\n" in text:
        # A block that ends in blank lines would need a document marker after it.
        style = '"' if f"\n{text}".endswith("\n\n") else "|"
    elif isinstance(resolve(text), Typed) or _YAML_1_1.resolve(yaml.ScalarNode, text, (True, False)) != _TAG + "str":  # type: ignore[no-untyped-call]
        style = '"'
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)
