"""Finds the Apps that want another value for a label or annotation of the same target namespace.

An index answers "which have this value", and the question here is "which have any other". Listing all that set the key
would cost each of n agreeing Apps n reads, and wake them all at each change. So a value's hash picks half of 32 slots.
An App is filed under its own half and looks in the other. Equal values never meet; different ones miss each other only
if they pick the same half, which one pair in 600 million does.
"""

import hashlib
from collections.abc import Iterator

from trimtab.reconcilers.app_chart.kinds import App, Neighbour
from trimtab.reconcilers.app_chart.outcomes import CheckFailed

INDEX = "namespace-config"

# An App with more keys than this is compared with every other, which keeps its share of the index small.
_MAX_SLOTTED_KEYS = 32
_ANY, _CROWDED = "any", "crowded"


def filed_under(app: Neighbour) -> list[str]:
    if not (wishes := _wishes(app)):
        return []
    entries = [_CROWDED] if len(wishes) > _MAX_SLOTTED_KEYS else _slots(wishes, slice(None, 16))
    return [f"{app.spec.namespace} {entry}" for entry in (_ANY, *entries)]


def lookups(app: App) -> list[str]:
    """The index values under which any rival of this App is filed."""
    if not (wishes := _wishes(app)):
        return []
    entries = [_ANY] if len(wishes) > _MAX_SLOTTED_KEYS else [_CROWDED, *_slots(wishes, slice(16, None))]
    return [f"{app.spec.namespace} {entry}" for entry in entries]


def check_rivals(app: App, others: list[Neighbour]) -> None:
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


def _wishes(app: App | Neighbour) -> dict[str, str]:
    config = app.spec.namespace_config
    sections = (("label", config.labels), ("annotation", config.annotations))
    return {f"{section} {key}": value for section, wanted in sections for key, value in sorted((wanted or {}).items())}


def _slots(wishes: dict[str, str], half: slice) -> Iterator[str]:
    for key, value in wishes.items():
        digest = hashlib.sha256(value.encode()).digest()
        yield from (f"{key} {slot}" for slot in sorted(range(32), key=digest.__getitem__)[half])
