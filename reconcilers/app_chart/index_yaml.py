"""Reads the names, versions and first URLs out of a Helm repository's index.yaml, without building its tree.

The work is done on the event loop in slices of about a millisecond. A thread would be worse: it would hold the GIL for
5 ms each time that the loop came back from a system call.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml
from anyio.lowlevel import checkpoint

from trimtab.kubeapi import YamlError, yaml_events, yaml_scalar

# By name and version. The URL is empty if the first entry of that version has none.
Index = dict[str, dict[str, str]]

MAX_ENTRIES = 200_000  # names and versions together
MAX_NODES = 3_000_000
MAX_ANCHORED_EVENTS = 100_000
_NODES_PER_SLICE = 100

# The keys and positions that lead to a node. None stands for a key that is not text, and for the way into such a key.
_Path = list[str | int | None]


class IndexUnavailable(Exception):
    """The message completes "the index cannot be read:". It never quotes a response or a URL."""


async def parse_index(data: bytes) -> Index:
    builder = _Builder()
    try:
        for count, (path, event) in enumerate(_nodes(_without_aliases(yaml_events(data, max_bytes=len(data)))), 1):
            builder.take(path, event)
            if count > MAX_NODES:
                raise IndexUnavailable(f"it has more than {MAX_NODES} values")
            if count % _NODES_PER_SLICE == 0:
                await checkpoint()
    except YamlError as error:
        raise IndexUnavailable(f"at line {error.line}, {error}") from None
    builder.end_entry()
    return builder.index


@dataclass
class _Entry:
    versions: dict[str, str]
    version: str | None = None
    url: str | None = None
    is_malformed: bool = False


class _Builder:
    def __init__(self) -> None:
        self.index: Index = {}
        self._entry: _Entry | None = None
        self._kept = 0

    def take(self, path: _Path, event: yaml.Event) -> None:
        match path:
            case ["entries", str(), int(), _, *_] if self._entry:
                self._take_field(self._entry, path[3:], event)
            case ["entries", str(name), int()]:
                self.end_entry()
                self._entry = _Entry(self.index[name])
            case ["entries", str(name)] if isinstance(event, yaml.SequenceStartEvent) or _text(event) == "":
                self._count(is_new=name not in self.index)
                self.index.setdefault(name, {})
            case [] | ["entries"] if _text(event):
                raise _not_a_mapping(path)
            case [int()] | ["entries", int()]:
                raise _not_a_mapping(path[:-1])

    def _take_field(self, entry: _Entry, path: _Path, event: yaml.Event) -> None:
        is_inherited = False
        while path and path[0] == "<<":
            is_inherited, path = True, path[2:] if len(path) > 1 and isinstance(path[1], int) else path[1:]
        match path:
            case ["version"] if entry.version is None or not is_inherited:
                entry.version = _text(event) or ""
            case ["urls"] if not is_inherited:
                entry.url = ""
                entry.is_malformed = not isinstance(event, yaml.SequenceStartEvent) and _text(event) != ""
            case ["urls", 0] if entry.url is None or not is_inherited:
                entry.url = _text(event)
                entry.is_malformed = entry.url is None

    def end_entry(self) -> None:
        entry, self._entry = self._entry, None
        if entry and entry.version and not entry.is_malformed:
            self._count(is_new=entry.version not in entry.versions)
            entry.versions.setdefault(entry.version, entry.url or "")

    def _count(self, *, is_new: bool) -> None:
        self._kept += is_new
        if self._kept > MAX_ENTRIES:
            raise IndexUnavailable(f"it has more than {MAX_ENTRIES} charts and versions")


def _not_a_mapping(path: _Path) -> IndexUnavailable:
    return IndexUnavailable(f"its {'entries are' if path else 'document is'} not a mapping")


def _text(event: yaml.Event) -> str | None:
    """A scalar as it was written, empty for a null, and None for a list or a mapping."""
    if not isinstance(event, yaml.ScalarEvent):
        return None
    return (
        ""
        if event.implicit[0] and len(event.value) <= len("null") and yaml_scalar(event.value) is None
        else event.value
    )


def _nodes(events: Iterator[yaml.Event]) -> Iterator[tuple[_Path, yaml.Event]]:
    """The first event of each node but scalar keys. The path is valid only until the next one."""
    path: _Path = []
    expects_key: list[bool] = []  # for each open collection
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], expects_key[-1]
        elif isinstance(event, yaml.NodeEvent):
            if path and isinstance(path[-1], int):
                path[-1] += 1
            elif path:
                is_key = expects_key[-1]
                expects_key[-1] = not is_key
                if is_key and isinstance(event, yaml.ScalarEvent):
                    path[-1] = event.value
                    continue
                if is_key:
                    path[-1] = None
            yield path, event
            if isinstance(event, yaml.CollectionStartEvent):
                path.append(-1 if isinstance(event, yaml.SequenceStartEvent) else None)
                expects_key.append(True)


def _without_aliases(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    """Replays an anchor's events in place of each alias. `yaml_events` has bounded how many that can be."""
    tape: list[yaml.Event] = []
    starts: dict[str | None, int] = {}  # on the tape, by anchor
    ends: dict[int, int] = {}  # by start
    recording: list[tuple[int, int]] = []  # the depth and the start of each open anchor
    depth = 0
    for event in events:
        replay = [event]
        if isinstance(event, yaml.AliasEvent):
            replay = tape[starts[event.anchor] : ends[starts[event.anchor]]]
        elif anchor := getattr(event, "anchor", None):
            starts[anchor] = len(tape)
            recording.append((depth, len(tape)))
        if recording:
            tape += replay
            if len(tape) > MAX_ANCHORED_EVENTS:
                raise IndexUnavailable(f"its anchors hold more than {MAX_ANCHORED_EVENTS} nodes")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if recording[-1][0] == depth:
                ends[recording.pop()[1]] = len(tape)
        yield from replay
