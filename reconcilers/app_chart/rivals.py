"""Finds an App that wants another value for a label or annotation of the same target namespace.

An index answers "which have this value", and the question here is "does any have another". Two things keep n Apps
from each reading all the others, and from all waking at each change:

- A value's hash picks half of 32 slots. An App is filed under its own half and looks in the other. Equal values never
  meet; different ones miss each other only if they pick the same half, which one pair in 600 million does.
- An App's uid gives it a tier: one in 256 is in the first, and each further tier is about four times as large. The
  search goes tier by tier and ends at the first rival, so it reads a handful. With larger steps it could read
  dozens, each of which wakes all its readers when it changes.
"""

import hashlib
import json
from bisect import bisect
from collections.abc import Iterable, Iterator

from trimtab.reconcilers.app_chart import limits
from trimtab.reconcilers.app_chart.kinds import App, Rival
from trimtab.reconcilers.app_chart.outcomes import CheckFailed

INDEX = "namespace-config"

# An App with more keys than this is compared with every other, which keeps its share of the index small.
_MAX_SLOTTED_KEYS = 32
_ANY, _CROWDED = "any", "crowded"
_TIER_STARTS = (0, 1, 4, 16, 64)  # of the 256 values of a byte
_TIERS = range(1, len(_TIER_STARTS) + 1)
_OWN_HALF, _OTHER_HALF = slice(None, 16), slice(16, None)


def filed_under(app: Rival) -> list[str]:
    if not 0 < limits.namespace_keys(app) <= limits.MAX_NAMESPACE_KEYS:
        return []  # one that is past the limit is refused, and gives its namespace nothing
    wishes = _wishes(app)
    entries = [_CROWDED] if len(wishes) > _MAX_SLOTTED_KEYS else _slots(wishes, _OWN_HALF)
    draw = hashlib.sha256(app.metadata.uid.encode()).digest()[0]
    return _values(app, [bisect(_TIER_STARTS, draw)], [_ANY, *entries, *_slots(_as_one(wishes), _OWN_HALF)])


def lookups_for_any_difference(app: App) -> list[str]:
    """The index values of the Apps whose wishes are not exactly this one's. Where there is none, there is no rival."""
    wishes = _wishes(app)
    return _values(app, _TIERS, _slots(_as_one(wishes), _OTHER_HALF)) if wishes else []


def lookups(app: App) -> list[str]:
    """The index values under which any rival of this App is filed."""
    if not (wishes := _wishes(app)):
        return []
    return _values(app, _TIERS, [_ANY] if len(wishes) > _MAX_SLOTTED_KEYS else [_CROWDED, *_slots(wishes, _OTHER_HALF)])


def check_rivals(app: App, others: list[Rival]) -> None:
    ours = _wishes(app) if others else {}
    for other in others:
        if other.metadata.name == app.metadata.name or other.spec.namespace != app.spec.namespace:
            continue
        for key, value in _wishes(other).items():
            if ours.get(key, value) != value:
                raise CheckFailed(
                    f"App {other.metadata.name} gives the {key} of namespace {app.spec.namespace} another value: "
                    "make their spec.namespaceConfig agree"
                )


def _wishes(app: App | Rival) -> dict[str, str]:
    config = app.spec.namespace_config
    sections = (("label", config.labels), ("annotation", config.annotations))
    return {f"{section} {key}": value for section, wanted in sections for key, value in sorted((wanted or {}).items())}


def _as_one(wishes: dict[str, str]) -> dict[str, str]:
    return {"all": json.dumps(wishes)}


def _values(app: App | Rival, tiers: Iterable[int], entries: Iterable[str]) -> list[str]:
    target, listed = _short(app.spec.namespace), list(entries)
    return [f"{target} {tier} {entry}" for tier in tiers for entry in listed]


def _slots(wishes: dict[str, str], half: slice) -> Iterator[str]:
    for key, value in wishes.items():
        name, digest = _short(key), hashlib.sha256(value.encode()).digest()
        yield from (f"{name} {slot}" for slot in sorted(range(32), key=digest.__getitem__)[half])


def _short(text: str) -> str:
    """An index value repeats its parts hundreds of times, so none may be long."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
