"""YAML and JSON documents, read as JSON-like values, and a guard for YAML that may be hostile.

By default the input may have 64 MiB, nest 100 levels deep, and grow by 4 million characters through its aliases.
No message quotes the input, which may be a Secret.
"""

import codecs
import json
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

from trimtab.kubeapi.errors import ConfigError

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_EXPANDED = 4_000_000

_TAG = "tag:yaml.org,2002:"
_MAX_NUMBER_LENGTH = 400
_MAX_SLIP_COLUMN = 400
# What a JSON string may hold and libyaml refuses or folds: a surrogate pair, DEL, C1 controls, U+2028/9 and U+FFFE/F.
_ONLY_JSON = re.compile(
    rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbf[\xbe\xbf]"
)
# Slips that are hard to see, or for which libyaml's message points elsewhere, by what the faulty line matches.
_SLIPS = {
    rb'^ *\t+(?![\t"{}[\]])': "is indented with a tab. Indent with spaces",  # but JSON may be
    rb"(^ *|[-:] *)\xc2\xa0": "has a no-break space, as text copied from a web page does. Type ordinary spaces",
    rb"^ *```": "is a Markdown code fence. Remove it",
    rb"^\s*/[/*]": "is a comment, which JSON does not allow. Remove it",
}
# To YAML a no-break space is a letter, so without this check an indented key or a `key: value` would be misread.
_MISPLACED_NO_BREAK_SPACE = re.compile(r"(-|[\w./-]+:)?\xa0")


class YamlError(ValueError):
    """A text is not YAML, or is past a limit. `line` counts from 1. The message never quotes the text."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message, line)
        self.line = line

    def __str__(self) -> str:
        return str(self.args[0])


class _SyntaxError(YamlError):
    """As opposed to a limit that was passed, or a value that JSON cannot hold."""


def load_documents(data: bytes | str, source: str) -> list[Any]:
    """The documents that are not empty. Keys and timestamps stay strings. `source` names the input in a ConfigError."""
    try:
        return _load(data)
    except YamlError as error:
        slip = _slip_near(data, error.line) if isinstance(error, _SyntaxError) else None
        problem = slip or f"line {error.line}: {error}. Correct the YAML or JSON"
        raise ConfigError(f"{source}, {problem}") from None


def _slip_near(data: bytes | str, line: int) -> str | None:
    """The parser may notice a slip only a line or two later."""
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    lines = raw.removeprefix(codecs.BOM_UTF8).split(b"\n", line)[:line]
    for number in range(len(lines), max(0, len(lines) - 3), -1):
        for pattern, slip in _SLIPS.items():
            if re.search(pattern, lines[number - 1][:_MAX_SLIP_COLUMN]):
                return f"line {number} {slip}"
    return None


def _load(data: bytes | str) -> list[Any]:
    data = _as_yaml(data, MAX_BYTES)
    for event in _events(data, _Guard(MAX_DEPTH, MAX_EXPANDED)):
        if isinstance(event, yaml.ScalarEvent) and not event.style and _MISPLACED_NO_BREAK_SPACE.match(event.value):
            raise _SyntaxError("a no-break space stands where YAML needs an ordinary one", _line(event.start_mark))
    try:
        return [document for document in yaml.load_all(data, Loader=_Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None


def _as_yaml(given: bytes | str, max_bytes: int) -> bytes:
    """Respell the few characters in which JSON is not YAML 1.1. Anything but JSON is left alone."""
    data = given.encode(errors="surrogatepass") if isinstance(given, str) and len(given) <= max_bytes else given
    if isinstance(data, str) or len(data) > max_bytes:
        raise YamlError(f"the input is larger than {max_bytes} bytes", 1)
    try:
        msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return data
    return _ONLY_JSON.sub(lambda match: json.loads(b'"%s"' % match[0]).encode("unicode_escape"), data)


def yaml_events(
    data: bytes | str, *, max_bytes: int = MAX_BYTES, max_depth: int = MAX_DEPTH, max_expanded: int = MAX_EXPANDED
) -> Iterator[yaml.Event]:
    """PyYAML's parser events for YAML or JSON. It raises YamlError at a syntax error, or as soon as a limit is passed.

    `max_depth` counts the levels that aliases add, too. `max_expanded` bounds what all aliases together stand for,
    at one for each node and one for each character. Input that has passed is safe to compose and to walk.
    """
    yield from _events(_as_yaml(data, max_bytes), _Guard(max_depth, max_expanded))


def _events(raw: bytes, guard: "_Guard") -> Iterator[yaml.Event]:
    event = None
    try:
        for event in yaml.parse(raw, Loader=yaml.CSafeLoader):
            guard.admit(event)
            yield event
    except UnicodeDecodeError:  # libyaml lets any %-escape in a tag through
        line = _line(event and event.end_mark)
        raise YamlError("a tag is not UTF-8 text (quote a value that starts with !)", line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        line = raw.count(b"\n", 0, error.position) + 1
        raise YamlError(f"this is not UTF-8 text ({error.reason})", line) from None


def _syntax_error(error: yaml.MarkedYAMLError) -> YamlError:
    # libyaml's messages are fixed phrases. Only the marks hold input.
    context = f" {error.context} from line {_line(error.context_mark)}" if error.context and error.context_mark else ""
    return _SyntaxError(f"{error.problem}{context}", _line(error.problem_mark))


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


@dataclass(slots=True)
class _Extent:
    """How large a node is with its aliases expanded."""

    size: int = 1
    height: int = 0
    complete: bool = True


class _Guard:
    def __init__(self, max_depth: int, max_expanded: int) -> None:
        self._max_depth, self._max_expanded = max_depth, max_expanded
        self._open: list[_Extent] = []
        self._anchors: dict[str | None, _Extent] = {}
        self._expanded = 0

    def admit(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._anchors[event.anchor] = extent = _Extent(1 + len(event.value))
            self._add_to_parent(extent)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._anchors[event.anchor] = extent = _Extent(height=1, complete=False)
            self._check_depth(extent, event)
            self._open.append(extent)
        elif isinstance(event, yaml.CollectionEndEvent):
            extent = self._open.pop()
            extent.complete = True
            self._add_to_parent(extent)
        elif isinstance(event, yaml.AliasEvent):
            self._expand(event)
        elif isinstance(event, yaml.DocumentEndEvent):
            self._anchors.clear()

    def _expand(self, alias: yaml.AliasEvent) -> None:
        extent, line = self._anchors.get(alias.anchor), _line(alias.start_mark)
        if extent is None:
            raise YamlError("an alias has no anchor (quote a value that starts with *)", line)
        if not extent.complete:
            raise YamlError("an alias refers to a node that contains it", line)
        self._expanded += extent.size
        if self._expanded > self._max_expanded:
            raise YamlError(f"aliases expand to more than {self._max_expanded} characters", line)
        self._check_depth(extent, alias)
        self._add_to_parent(extent)

    def _check_depth(self, extent: _Extent, event: yaml.Event) -> None:
        if len(self._open) + extent.height > self._max_depth:
            raise YamlError(f"the nesting is deeper than {self._max_depth} levels", _line(event.start_mark))

    def _add_to_parent(self, extent: _Extent) -> None:
        if self._open:
            parent = self._open[-1]
            parent.size += extent.size
            parent.height = max(parent.height, extent.height + 1)


class _Loader(yaml.CSafeLoader):
    """Makes only what JSON can hold."""

    def __init__(self, data: bytes | str) -> None:
        super().__init__(data)
        self._flattened: set[yaml.Node] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Keys are checked only once: afterwards the merged keys stand beside those that override them.
        if node in self._flattened:
            return
        self._flattened.add(node)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise YamlError(
                    "a key is a list or a mapping (quote a value that starts with {)", _line(key.start_mark)
                )
            if key.value in seen and key.tag != _TAG + "merge":
                raise YamlError("a key appears twice in one mapping", _line(key.start_mark))
            seen.add(key.value)
        super().flatten_mapping(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            if node.tag == _TAG + ("map" if isinstance(node, yaml.MappingNode) else "seq"):
                return super().construct_object(node, deep)
        elif (tag := node.tag.removeprefix(_TAG)) in ("str", "timestamp", "value", "merge"):
            return node.value
        elif tag in ("null", "bool", "int", "float"):
            return self._construct_typed_scalar(node, tag)
        raise YamlError("a tag is not supported (quote a value that starts with !)", _line(node.start_mark))

    def _construct_typed_scalar(self, node: yaml.ScalarNode, tag: str) -> Any:
        if tag in ("int", "float") and (":" in node.value or len(node.value) > _MAX_NUMBER_LENGTH):
            return node.value  # to Kubernetes, 12:30 is text and not a number in base 60
        try:
            value = self.yaml_constructors[node.tag](self, node)
        except (ValueError, LookupError):
            raise YamlError(f"a value is not a valid {tag} (quote it)", _line(node.start_mark)) from None
        return node.value if isinstance(value, float) and not math.isfinite(value) else value


# JSON and Kubernetes read 1e3 as a number. YAML 1.1 wants a point and a sign.
_Loader.add_implicit_resolver(_TAG + "float", re.compile(r"-?[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]+$"), list("-0123456789"))
