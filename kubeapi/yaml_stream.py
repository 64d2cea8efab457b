"""PyYAML's parser events, behind a guard for input that may be hostile. No message quotes the input."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
MAX_EXPANDED = 4_000_000

# What a JSON string may hold and libyaml refuses or folds: a surrogate pair, DEL, C1 controls, U+2028/9 and U+FFFE/F.
_ONLY_JSON = re.compile(
    rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbf[\xbe\xbf]"
)


class YamlError(ValueError):
    """A text is not YAML, or is past a limit. `line` counts from 1. The message never quotes the text."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message, line)
        self.line = line

    def __str__(self) -> str:
        return str(self.args[0])


class YamlSyntaxError(YamlError):
    """As opposed to a limit that was passed, or a value that JSON cannot hold."""


def without_marks(data: bytes | str) -> bytes:
    """The input as bytes, less its byte order marks. Files that were joined have one at the start of each part."""
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return raw.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def check_size(data: bytes | str, max_bytes: int) -> None:
    if len(data) > max_bytes or (isinstance(data, str) and len(data.encode(errors="surrogatepass")) > max_bytes):
        raise YamlError(f"the input is larger than {max_bytes} bytes", 1)


def _json_as_yaml(data: bytes) -> bytes:
    """Respell the few characters in which JSON is not YAML 1.1, such as an escaped emoji. YAML is left alone."""
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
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
    check_size(data, max_bytes)
    yield from _events(_json_as_yaml(without_marks(data)), _Guard(max_depth, max_expanded))


def _events(raw: bytes, guard: "_Guard") -> Iterator[yaml.Event]:
    event = None
    try:
        for event in yaml.parse(raw, Loader=yaml.CSafeLoader):
            guard.admit(event)
            yield event
    except UnicodeDecodeError:  # libyaml lets any %-escape in a tag through
        line = line_of(event and event.end_mark)
        raise YamlError("a tag is not UTF-8 text (quote a value that starts with !)", line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        line = raw.count(b"\n", 0, error.position) + 1
        raise YamlError(f"this is not UTF-8 text ({error.reason})", line) from None


def _syntax_error(error: yaml.MarkedYAMLError) -> YamlError:
    # libyaml's messages are fixed phrases. Only the marks hold input.
    context = (
        f" {error.context} from line {line_of(error.context_mark)}" if error.context and error.context_mark else ""
    )
    return YamlSyntaxError(f"{error.problem}{context}", line_of(error.problem_mark))


def line_of(mark: Any) -> int:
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
        extent, line = self._anchors.get(alias.anchor), line_of(alias.start_mark)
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
            raise YamlError(f"the nesting is deeper than {self._max_depth} levels", line_of(event.start_mark))

    def _add_to_parent(self, extent: _Extent) -> None:
        if self._open:
            parent = self._open[-1]
            parent.size += extent.size
            parent.height = max(parent.height, extent.height + 1)
