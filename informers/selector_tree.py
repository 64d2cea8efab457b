"""Finding, among many selectors, those that some labels may match, without trying the others."""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Generic, TypeVar

from trimtab.kubeapi.selectors import Requirement, Selector

T = TypeVar("T", bound=Hashable)

# `in` gives a selector one path for each combination of values. Further requirements are left to the caller's match.
_MAX_PATHS, _MAX_DEPTH = 64, 8

_Step = tuple[str, str | None]  # a label's key, and its value or None for any


class SelectorTree(Generic[T]):
    """An item hangs at the end of a path of labels that its selector requires."""

    __slots__ = ("_branches", "_items")

    def __init__(self) -> None:
        self._items: dict[T, None] = {}
        self._branches: dict[_Step, SelectorTree[T]] = {}

    def __bool__(self) -> bool:
        return bool(self._items or self._branches)

    def add(self, selector: Selector, item: T) -> None:
        level = [self]
        for steps in _levels(selector):
            level = [node._branch(step) for node in level for step in steps]
        for node in level:
            node._items[item] = None

    def remove(self, selector: Selector, item: T) -> None:
        self._remove(_levels(selector), item)

    def candidates(self, labels: Mapping[str, str]) -> Iterator[T]:
        """Each item whose selector matches, once, and perhaps some whose selector excludes one of the labels."""
        yield from self._items
        if self._branches:
            for key, value in labels.items():
                for step in (key, value), (key, None):
                    if (branch := self._branches.get(step)) is not None:
                        yield from branch.candidates(labels)

    def _branch(self, step: _Step) -> "SelectorTree[T]":
        if step not in self._branches:
            self._branches[step] = SelectorTree()
        return self._branches[step]

    def _remove(self, levels: list[list[_Step]], item: T) -> None:
        if not levels:
            del self._items[item]
            return
        for step in levels[0]:
            self._branches[step]._remove(levels[1:], item)
            if not self._branches[step]:
                del self._branches[step]


def _levels(selector: Selector) -> list[list[_Step]]:
    levels: list[list[_Step]] = []
    for requirement in sorted(selector.needed_labels, key=_breadth)[:_MAX_DEPTH]:
        key = requirement.key
        steps: list[_Step] = [(key, value) for value in requirement.values] if requirement.operator == "in" else []
        steps = steps or [(key, None)]
        if not levels or math.prod(map(len, levels)) * len(steps) <= _MAX_PATHS:
            levels.append(steps)
    return levels


def _breadth(requirement: Requirement) -> float:
    return len(requirement.values) if requirement.operator == "in" else math.inf
