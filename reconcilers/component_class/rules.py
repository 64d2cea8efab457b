"""Which rules apply to a definition, and whether one passes a class. All arithmetic is exact.

No check walks a range: it divides, or bisects the slots.
"""

import bisect
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from trimtab.kubeapi import QuantityError
from trimtab.reconcilers.component_class.expansion import ComponentClass
from trimtab.reconcilers.component_class.kinds import ComponentResourceConstraint, DeclaredRule, quantity

MAX_CHECKS = 500_000  # of a rule that does not pass a class, for one definition

_MAX_NAMED = 5
_MAX_LABEL_VALUE = 63


def component_key(cluster: str, component: str) -> str:
    """Unambiguous for a definition, whose label values hold no slash."""
    return f"{cluster}/{component}"


def selected_components(constraint: ComponentResourceConstraint) -> Iterator[str]:
    for selector in constraint.spec.selector:
        for component in selector.components:
            # No definition has a longer label, and the index would repeat it for each component.
            if max(len(selector.cluster_def_ref), len(component.component_def_ref)) <= _MAX_LABEL_VALUE:
                yield component_key(selector.cluster_def_ref, component.component_def_ref)


class Rule:
    """A rule with its quantities read. Raises QuantityError if one is not a quantity."""

    def __init__(self, declared: DeclaredRule) -> None:
        cpu, memory = declared.cpu, declared.memory
        self._min, self._max = _given(cpu.min), _given(cpu.max)
        self._step = abs(_given(cpu.step) or Fraction(0))
        slots = [quantity(slot).value for slot in cpu.slots]
        self._slots = sorted(slot for slot in slots if slot > 0 and self._is_on_step(slot)) if slots else None
        self._min_per_cpu, self._max_per_cpu = _given(memory.min_per_cpu), _given(memory.max_per_cpu)
        if size_per_cpu := _given(memory.size_per_cpu):
            self._min_per_cpu = self._max_per_cpu = size_per_cpu

    def passes(self, cpu: Fraction, memory: Fraction) -> bool:
        """Each condition bounds the CPU count. The class passes if the rule allows some count within all bounds."""
        if not cpu and not memory:
            return True
        lower, upper = [Fraction(0), self._min], [self._max]
        if cpu:
            lower.append(cpu)
            upper.append(cpu)
        if memory and self._max_per_cpu is not None:
            if self._max_per_cpu <= 0:
                return False
            lower.append(memory / self._max_per_cpu)
        if memory and self._min_per_cpu is not None and self._min_per_cpu > 0:
            upper.append(memory / self._min_per_cpu)
        least = self._first_count_from(max(bound for bound in lower if bound is not None))
        return least is not None and all(bound is None or (bound > 0 and least <= bound) for bound in upper)

    def _first_count_from(self, bound: Fraction) -> Fraction | None:
        if self._slots is not None:
            position = bisect.bisect_left(self._slots, bound)
            return self._slots[position] if position < len(self._slots) else None
        return max(1, math.ceil(bound / self._step)) * self._step if self._step else bound

    def _is_on_step(self, count: Fraction) -> bool:
        return not self._step or count % self._step == 0


def _given(value: Any) -> Fraction | None:
    return None if value is None else quantity(value).value


class RulePool:
    """The rules that the constraints give one component of one cluster."""

    def __init__(self, cluster: str, component: str) -> None:
        self._cluster, self._component = cluster, component
        self._subject = f'cluster "{cluster}", component "{component}"'
        self._rules: list[Rule] = []
        self._names: list[str] = []
        self._passed: set[tuple[Fraction, Fraction]] = set()
        self._checks = 0

    def add(self, constraint: ComponentResourceConstraint) -> None:
        for declared in _selected_rules(constraint, self._cluster, self._component):
            name = f"{constraint.metadata.name}/{declared.name}"
            try:
                self._rules.append(Rule(declared))
            except QuantityError as error:
                name += f" (passes nothing: {error})"
            self._names.append(name)

    def objection(self, candidate: ComponentClass) -> str | None:
        """Why the class does not conform, or None if it does."""
        if (pair := (candidate.cpu.value, candidate.memory.value)) in self._passed:
            return None
        for position, rule in enumerate(self._rules):
            if (checks := self._checks + position) >= MAX_CHECKS:
                return (
                    f'the class "{candidate.name}" is not checked, since the rules for {self._subject} have been '
                    f"tried {checks} times on the classes before it. Split the definition, or select fewer rules"
                )
            if rule.passes(*pair):
                self._passed.add(pair)
                self._checks += position
                self._rules.insert(0, self._rules.pop(position))  # the next class is likely to be of its family
                return None
        cure = "Add a constraint with the provider label that selects rules for them"
        if self._names:
            more = f" and {len(self._names) - _MAX_NAMED} more" if len(self._names) > _MAX_NAMED else ""
            cure = f"Resize it, or widen one of {', '.join(self._names[:_MAX_NAMED])}{more}"
        sizes = f"cpu {candidate.cpu}, memory {candidate.memory}"
        return f'no rule for {self._subject} passes the class "{candidate.name}" ({sizes}). {cure}'


def _selected_rules(constraint: ComponentResourceConstraint, cluster: str, component: str) -> list[DeclaredRule]:
    names = {
        name
        for selector in constraint.spec.selector
        if selector.cluster_def_ref == cluster
        for entry in selector.components
        if entry.component_def_ref == component
        for name in entry.rules
    }
    return [rule for rule in constraint.spec.rules if rule.name in names]
