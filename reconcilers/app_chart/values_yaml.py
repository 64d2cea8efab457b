"""Reads a values document as Helm does, and writes one in a canonical form. No message quotes the document."""

import io
import re
from collections.abc import Iterator
from typing import Any

import yaml

from trimtab.kubeapi import YamlError, yaml_scalar, yaml_values

MAX_BYTES = 2**20
MAX_DEPTH = 100

Values = dict[str, Any]

_YAML_1_1 = yaml.resolver.Resolver()
_SCALARS = yaml.representer.SafeRepresenter()
_FRACTION = re.compile(r"\.[0-9][0-9_]*([eE][-+]?[0-9_]+)?")  # Helm alone allows underscores in these


class BadValues(Exception):
    """The message is one of our own phrases, and so is safe to show for a Secret."""


def parse(data: bytes) -> Values:
    """Raises BadValues or YamlError. Aliases share their anchor's value, so the result must not be edited."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise BadValues("it is not UTF-8 text") from None
    match yaml_values(text, max_bytes=MAX_BYTES, max_depth=MAX_DEPTH, max_expanded=MAX_BYTES):
        case []:
            return {}
        case [dict() as values]:
            return values
        case [_]:
            raise BadValues("its document is not a mapping")
        case _:
            raise BadValues("it has several YAML documents")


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


def _events(value: Any) -> Iterator[yaml.Event]:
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
    elif isinstance(value, str):
        yield _string(value)
    else:
        yield yaml.ScalarEvent(None, None, (True, True), _SCALARS.represent_data(value).value)


def _string(text: str) -> yaml.ScalarEvent:
    """The emitter adds the quotes that syntax needs. This adds those that Helm or YAML 1.1 needs to see a string."""
    style = None
    if any(separator in text for separator in "\x85\u2028\u2029"):
        style = '"'
    elif "\n" in text:
        # A block that ends in blank lines would need a document marker after it.
        style = '"' if f"\n{text}".endswith("\n\n") else "|"
    elif _needs_quotes(text):
        style = '"'
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _needs_quotes(text: str) -> bool:
    if yaml_scalar(text) != text or _FRACTION.fullmatch(text):
        return True
    if text.removeprefix("-").isdigit():
        return False  # a number too long to convert, which stays as it was written
    tag: str = _YAML_1_1.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return not tag.endswith(":str")
