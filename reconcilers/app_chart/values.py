"""Merges the sources of one kind into the text of a values object, and says what that object must hold."""

from collections.abc import Callable, Sequence

from trimtab.kubeapi import YamlError
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App
from trimtab.reconcilers.app_chart.limits import MAX_SOURCE_BYTES
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.ownership import mark
from trimtab.reconcilers.app_chart.sources import Source, ValuesObject
from trimtab.reconcilers.app_chart.values_yaml import BadValues, Values, describe, parse, render

# Each source with its object, or None if it does not exist.
Layers = Sequence[tuple[Source, ValuesObject | None]]

MAX_MERGE_STEPS = 1_000_000

_QUICK_BYTES = 2048
_SLOW_BYTES = 2**16
_STEPS_PER_COPY = 4
_NOTE = "Do not edit: these values are generated from the App's sources, and any change is undone."


class _Merged:
    """The values so far. Aliases share mappings, so each is copied once, before its first change."""

    def __init__(self) -> None:
        self.values: Values = {}
        self._copies: dict[int, Values] = {}  # by id
        self._steps = 0

    def add(self, later: Values) -> None:
        """`later` is not changed. Raises BadValues once aliases have multiplied the work past the limit."""
        self._merge_into(self.values, later)

    def _merge_into(self, merged: Values, later: Values) -> None:
        self._steps += len(later)
        if self._steps > MAX_MERGE_STEPS:
            raise BadValues(f"with their aliases expanded, the sources merge more than {MAX_MERGE_STEPS} keys")
        for key, value in later.items():
            old = merged.get(key)
            if isinstance(old, dict) and isinstance(value, dict):
                merged[key] = own = old if id(old) in self._copies else self._copy(old)
                self._merge_into(own, value)
            else:
                merged[key] = value

    def _copy(self, shared: Values) -> Values:
        self._steps += len(shared) + _STEPS_PER_COPY
        own = dict(shared)
        self._copies[id(own)] = own
        return own


def size_of(obj: ValuesObject | None) -> int:
    """About the bytes that holding a source takes."""
    if obj is None:
        return 0
    unused = () if isinstance(obj, Secret) else obj.binary_data.values()
    return sum(len(content) for content in (*obj.data, *obj.data.values(), *unused))


def is_quick_to_merge(layers: Layers) -> bool:
    """Whether it takes a few milliseconds at most."""
    return _is_plain_and_within(layers, _QUICK_BYTES)


def is_slow_to_merge(layers: Layers) -> bool:
    """Whether it may take more than a tenth of a second."""
    return not _is_plain_and_within(layers, _SLOW_BYTES)


def _is_plain_and_within(layers: Layers, limit: int) -> bool:
    """There is little text, and no anchor that aliases could multiply."""
    objects = [obj for _, obj in layers if obj]
    return sum(map(size_of, objects)) <= limit and not any(b"&" in _content(obj) for obj in objects)


def merged_text(layers: Layers, *, is_abandoned: Callable[[], bool] = lambda: False) -> bytes:
    """Raises the outcome of the first failure. Once it is abandoned it stops at the next source, with no text."""
    merged, size = _Merged(), sum(size_of(obj) for _, obj in layers)
    if size > MAX_SOURCE_BYTES:  # reading has stopped at the source that passed the limit
        raise _failure([layers[-1][0]], f"with it, the sources have more than {MAX_SOURCE_BYTES >> 20} MiB in all")
    for source, obj in layers:
        try:
            merged.add(_values_in(obj))
        except (BadValues, YamlError) as error:
            raise _failure([source], describe(error, is_secret=source.kind is Secret)) from None
        if is_abandoned():
            return b""
    try:
        return render(merged.values)
    except BadValues as error:
        raise _failure([source for source, _ in layers], str(error)) from None


def _values_in(obj: ValuesObject | None) -> Values:
    if obj is None:
        raise BadValues("it does not exist")
    if len(obj.data) > 1:
        raise BadValues(f"its data has {len(obj.data)} keys, and may have only one")
    return parse(_content(obj))


def _content(obj: ValuesObject) -> bytes:
    return b"".join(obj.data.values()) if isinstance(obj, Secret) else "".join(obj.data.values()).encode()


def _failure(sources: Sequence[Source], problem: str) -> Outcome:
    status = f"{sources[0].kind.__name__.lower()}-merge-failed"
    return Outcome(status, f"cannot merge {', '.join(map(str, sources))}: {problem}")


def fill(obj: ValuesObject, app: App, text: bytes) -> bool:
    """Make a new or stored values object what it must be. False if the server would refuse that as an update."""
    mark(obj, app)
    obj.metadata.annotations[names.NOTES] = _NOTE
    if isinstance(obj, Secret):
        same_type, same_data = obj.type == "Opaque", obj.data == {"values": text}
        obj.type, obj.data = "Opaque", {"values": text}
    else:
        same_type, same_data = True, obj.data == {"values": text.decode()} and not obj.binary_data
        obj.data, obj.binary_data = {"values": text.decode()}, {}
    return same_type and (same_data or not obj.immutable)
