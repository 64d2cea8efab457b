"""What a round trip through another version loses, and how to put it back after a client's edits.

It is a three-way merge. Beside each lost value stands a digest of what the round trip gives in its place. If the way
back later gives something else there, the client has changed that part, and the client's value stays.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from trimtab.controller.webhooks.shapes import ABSENT, Path, Shape, copied, value_at
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.patches import same_json

_MAX_COMPARISONS = 100_000  # of edited items, in a list with no keys


class Loss(msgspec.Struct, omit_defaults=True, rename="camel"):
    """At one place: of parts of a map, of parts of a list, or else of the whole value."""

    fields: dict[str, "Loss"] = {}
    items: list["Item"] = []
    keys: list[str] = []
    hidden: list[tuple[int, Any]] = []  # the items that the round trip leaves out, with their positions
    value: Any = msgspec.UNSET  # unset if the original has nothing here
    instead_of: str = ""  # empty if the round trip gives nothing here


class Item(msgspec.Struct, array_like=True):
    """One item of a list after the round trip."""

    identity: list[str]  # the digest of its keys or, with no keys, that of each field
    position: int  # in the original
    loss: Loss | None = None


class Edit(NamedTuple):
    path: Path
    value: Any  # ABSENT to remove it
    arrangement: list[int | tuple[Any]] | None = None  # for a list: present items by position, and new ones


def digest(value: Any) -> str:
    if value is ABSENT:
        return ""
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=6).hexdigest()


def loss_between(original: Any, returned: Any, shape: Shape, is_partial: bool = False) -> Loss | None:
    if same_json(original, returned):
        return None
    if original is ABSENT and (is_partial or _is_default(returned, shape)):
        return None
    if isinstance(original, dict) and isinstance(returned, dict):
        losses = {
            name: loss_between(original.get(name, ABSENT), returned.get(name, ABSENT), shape.child(name), is_partial)
            for name in sorted(original | returned)
        }
        fields = {name: loss for name, loss in losses.items() if loss}
        return Loss(fields=fields) if fields else None
    if _are_records(original) and _are_records(returned):
        keys = keys_of(shape, original, returned)
        if positions := _origins(original, returned, keys):
            return _list_loss(original, returned, keys, positions, shape, is_partial)
    return Loss(value=msgspec.UNSET if original is ABSENT else original, instead_of=digest(returned))


def edits_for(loss: Loss, current: Any, path: Path = ()) -> Iterator[Edit]:
    """What puts the loss back wherever `current` is still as the round trip gave it. Inner edits come first."""
    if loss.fields:
        for name, inner in loss.fields.items() if isinstance(current, dict) else ():
            yield from edits_for(inner, current.get(name, ABSENT), (*path, name))
    elif loss.items:
        if _are_records(current):
            yield from _list_edits(loss, current, path)
    elif path and digest(current) == loss.instead_of:
        value = ABSENT if loss.value is msgspec.UNSET else loss.value
        if value is not ABSENT or isinstance(path[-1], str):
            yield Edit(path, value)


def edited(content: Json, edits: Iterable[Edit]) -> Json:
    result: Json = copied(content)
    for path, value, arrangement in edits:
        parent, step = value_at(result, path[:-1]), path[-1]
        if parent is ABSENT:
            continue
        if arrangement is not None:
            items = parent[step]
            parent[step] = [items[entry] if isinstance(entry, int) else entry[0] for entry in arrangement]
        elif value is ABSENT:
            parent.pop(step, None)
        else:
            parent[step] = copied(value)
    return result


def keys_of(shape: Shape, *lists: Sequence[Json]) -> list[str]:
    """The fields that tell items apart: those of a `ListMap`, or else `name`, if they do so in each of the lists."""
    keys = shape.list_keys or ["name"]
    for items in lists:
        found = {_identity(item, keys)[0] for item in items if any(key in item for key in keys)}
        if len(found) < len(items):
            return []
    return keys


def _is_default(value: Any, shape: Shape) -> bool:
    if shape.fields and isinstance(value, dict) and isinstance(shape.default, dict):
        return all(_is_default(item, shape.child(name)) for name, item in value.items())
    return same_json(value, shape.default)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _identity(item: Json, keys: Sequence[str]) -> list[str]:
    return [digest([item.get(key) for key in keys])] if keys else sorted(map(digest, item.items()))


def _origins(original: list[Json], returned: list[Json], keys: list[str]) -> list[int]:
    """For each returned item, its position in the original. It is empty if there is no telling."""
    if not keys:
        return list(range(len(returned))) if len(original) == len(returned) else []
    positions = {_identity(item, keys)[0]: position for position, item in enumerate(original)}
    found = [positions.get(_identity(item, keys)[0], -1) for item in returned]
    return [] if -1 in found else found


def _list_loss(
    original: list[Json], returned: list[Json], keys: list[str], positions: list[int], shape: Shape, is_partial: bool
) -> Loss | None:
    items = [
        Item(_identity(item, keys), position, loss_between(original[position], item, shape.item, is_partial))
        for item, position in zip(returned, positions, strict=True)
    ]
    if positions == list(range(len(original))) and not any(item.loss for item in items):
        return None
    hidden = [(position, original[position]) for position in sorted(set(range(len(original))) - set(positions))]
    return Loss(items=items, keys=keys, hidden=hidden)


def _list_edits(loss: Loss, current: list[Json], path: Path) -> Iterator[Edit]:
    identities = [_identity(item, loss.keys) for item in current]
    matches = _matches([item.identity for item in loss.items], identities, alike=not loss.keys)
    for position, recorded in matches.items():
        if (inner := loss.items[recorded].loss) and inner.fields:
            yield from edits_for(inner, current[position], (*path, position))
    arrangement: list[int | tuple[Any]] = list(range(len(current)))
    if list(matches.values()) == sorted(matches.values()):  # or else the client has chosen an order
        in_order = sorted(matches, key=lambda position: loss.items[matches[position]].position)
        for slot, position in zip(matches, in_order, strict=True):
            arrangement[slot] = position
    present = set(map(tuple, identities))
    for position, item in loss.hidden:
        if isinstance(item, dict) and tuple(_identity(item, loss.keys)) not in present:
            arrangement.insert(min(max(position, 0), len(arrangement)), (item,))
    if arrangement != list(range(len(current))):
        yield Edit(path, None, arrangement)


def _matches(recorded: list[list[str]], current: list[list[str]], *, alike: bool) -> dict[int, int]:
    """Which recorded item each current one is. With `alike`, an edited one is the one that it has most of."""
    waiting: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for number, identity in enumerate(recorded):
        waiting[tuple(identity)].append(number)
    matches = {at: queue.popleft() for at, identity in enumerate(current) if (queue := waiting[tuple(identity)])}
    left = {number: set(recorded[number]) for queue in waiting.values() for number in queue}
    new = [position for position in range(len(current)) if position not in matches]
    for position in new if alike else ():
        fields = set(current[position])
        candidates = list(left) if len(left) * len(new) <= _MAX_COMPARISONS else [position] * (position in left)
        scores = [(len(fields & left[number]), number == position, number) for number in candidates]
        shared, _, best = max(scores, default=(0, False, 0))
        if shared and 2 * shared >= min(len(fields), len(left[best])):
            matches[position] = best
            del left[best]
    return dict(sorted(matches.items()))
