"""Merges the sources of one kind into the text of a values object, and says what that object must hold."""

from collections.abc import Sequence

from trimtab.kubeapi import YamlError
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.ownership import mark
from trimtab.reconcilers.app_chart.sources import Source, ValuesObject
from trimtab.reconcilers.app_chart.values_yaml import BadValues, Values, describe, parse, render

# Each source with its object, or None if it does not exist.
Layers = Sequence[tuple[Source, ValuesObject | None]]

_QUICK_BYTES = 2048
_NOTE = "Do not edit: these values are generated from the App's sources, and any change is undone."


def merge(earlier: Values, later: Values) -> Values:
    """Neither argument is changed."""
    merged = dict(earlier)
    for key, value in later.items():
        old = merged.get(key)
        merged[key] = merge(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return merged


def is_quick_to_merge(layers: Layers) -> bool:
    """Whether it takes a few milliseconds at most: there is little text, and no anchor that aliases could multiply."""
    contents = [_content(obj) for _, obj in layers if obj]
    return sum(map(len, contents)) <= _QUICK_BYTES and not any(b"&" in content for content in contents)


def merged_text(layers: Layers) -> bytes:
    """Raises the outcome of the first failure."""
    merged: Values = {}
    for source, obj in layers:
        try:
            merged = merge(merged, _values_in(obj))
        except (BadValues, YamlError) as error:
            raise _failure([source], describe(error, is_secret=source.kind is Secret)) from None
    try:
        return render(merged)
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
