"""Telling the changes that a run's own writes cause, its echoes, from those that must wake it.

An echo can arrive before the response that identifies it. So changes to an object that is being written are held back.
"""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)
Step = tuple[str, str]  # an object's version before and after

# For each object. Past either, the worst that can happen is one needless run.
MAX_HELD = 8
MAX_REMEMBERED = 16


class Echoes(Generic[T]):
    """Those of one run, for one object. A `T` is the notice of a change."""

    __slots__ = ("_held", "_ours")

    def __init__(self) -> None:
        self._ours: list[Step] = []
        self._held: dict[Step, dict[T, None]] = {}

    def record(self, step: Step) -> None:
        self._held.pop(step, None)
        self._ours.append(step)
        del self._ours[:-MAX_REMEMBERED]

    def hold(self, step: Step, notice: T) -> list[T]:
        """Returns the notices that there is no room for any more, which count as another's changes."""
        if step not in self._ours:
            self._held.setdefault(step, {})[notice] = None
        return list(self._held.pop(next(iter(self._held)))) if len(self._held) > MAX_HELD else []

    def unexplained(self) -> Iterator[T]:
        for notices in self._held.values():
            yield from notices
