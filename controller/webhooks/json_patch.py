"""The JSON patch (RFC 6902) that carries a hook's edits, and nothing else."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import msgspec

from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.patches import same_json

_MAX_ALIGNED = 1000  # items; aligning two lists is quadratic at worst


def patch_for(sent: Json, before: Json, after: Json) -> list[Json]:
    """The steps that do to `sent` what turned `before`, a model's view of it, into `after`."""
    return list(_steps(sent, before, after, ""))


def _steps(sent: Any, before: Any, after: Any, path: str) -> Iterator[Json]:
    if same_json(before, after):
        return
    if all(isinstance(value, dict) for value in (sent, before, after)):
        yield from _map_steps(sent, before, after, path)
    elif all(isinstance(value, list) for value in (sent, before, after)) and len(sent) == len(before):
        yield from _list_steps(sent, before, after, path)
    else:
        yield {"op": "replace", "path": path, "value": after}


def _map_steps(sent: Json, before: Json, after: Json, path: str) -> Iterator[Json]:
    for key in before | after:
        place = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
        if key not in after:
            if key in sent:
                yield {"op": "remove", "path": place}
        elif key in sent and key in before:
            yield from _steps(sent[key], before[key], after[key], place)
        elif key not in before or not same_json(before[key], after[key]):
            yield {"op": "add", "path": place, "value": after[key]}


def _list_steps(sent: list[Any], before: list[Any], after: list[Any], path: str) -> Iterator[Json]:
    # From the end, so that no step moves an item that a later one points to.
    for start, end, new_start, new_end in reversed(_changed_runs(before, after)):
        paired = min(end - start, new_end - new_start)
        for position in reversed(range(start + paired, end)):
            yield {"op": "remove", "path": f"{path}/{position}"}
        for offset in range(paired, new_end - new_start):
            yield {"op": "add", "path": f"{path}/{start + offset}", "value": after[new_start + offset]}
        for offset in range(paired):
            position = start + offset
            yield from _steps(sent[position], before[position], after[new_start + offset], f"{path}/{position}")


def _changed_runs(before: list[Any], after: list[Any]) -> list[tuple[int, int, int, int]]:
    if max(len(before), len(after)) > _MAX_ALIGNED:
        return [(0, len(before), 0, len(after))]
    old, new = ([msgspec.json.encode(item, order="sorted") for item in items] for items in (before, after))
    return [run[1:] for run in SequenceMatcher(None, old, new).get_opcodes() if run[0] != "equal"]
