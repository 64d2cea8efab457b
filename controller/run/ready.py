"""The `Ready` condition, by the kstatus conventions: from a run's result to the status that shows it.

Beside a false `Ready` stands `Reconciling` or `Stalled`, whose message has a line for each reconciler that is not done.
That line is also how a reconciler tells, after a restart, its own condition from an author's or another reconciler's.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, NamedTuple

from trimtab.controller.manifests.readiness import PENDING
from trimtab.controller.outcomes import Blocked, CacheMiss, CacheUnavailable, Requeue, Result, Waiting, told_of
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import AlreadyExists, Conflict

_DONE = "Reconciled"
_Companion = Literal["Reconciling", "Stalled"]
_COMPANIONS: tuple[_Companion, ...] = ("Reconciling", "Stalled")
_LINE = re.compile(r"\[([-\w]+)\] (.*)")


class Standing(NamedTuple):
    companion: _Companion | None  # None when it is ready
    reason: str = _DONE
    message: str = ""


READY = Standing(None)


def standing_after(result: Result, *, finalizing: bool, conflict_is_routine: bool) -> Standing | None:
    """None leaves the conditions as they were."""
    match result:
        case None | Requeue():
            return None if finalizing else READY
        case Conflict() | AlreadyExists() if conflict_is_routine:
            return None
        case CacheUnavailable() if result.syncing:
            return None
        case Blocked() if result.retry_after is None and not finalizing:
            return Standing("Stalled", *told_of(result, finalizing=finalizing))
        case Blocked() | Waiting() | CacheMiss() | Exception():
            return Standing("Reconciling", *told_of(result, finalizing=finalizing))
        case _:
            return None


class Readiness(NamedTuple):
    """How one reconciler reports it."""

    condition: str
    reconcilers: tuple[str, ...]  # its name, and its earlier ones
    has_observed_generation: bool
    required: frozenset[str]  # the status's fields that only the author can fill

    def shown(
        self,
        stored: Any,
        edited: Any,
        standing: Standing,
        *,
        is_set: bool,
        generation: int,
        now: Callable[[], datetime],
    ) -> Any:
        """The status as the author left it, with the standing. `is_set` says that this run has set the condition."""
        status, before = edited or {}, stored if isinstance(stored, dict) else {}
        if not isinstance(status, dict) or not self.required <= status.keys():
            return edited
        old, conditions = _by_type(before.get("conditions")), _by_type(status.get("conditions"))
        if conditions is None:
            return edited
        old = old or {}

        def put(type: str, value: str, reason: str, message: str) -> None:
            was = old.get(type) or {}
            moved = was.get("lastTransitionTime") if was.get("status") == value else None
            new = {
                "type": type,
                "status": value,
                "reason": reason,
                "message": message,
                "observedGeneration": generation,
            }
            new["lastTransitionTime"] = moved or now().strftime("%Y-%m-%dT%H:%M:%SZ")
            conditions[type] = {**conditions.get(type, {}), **new}

        ready = conditions.get(self.condition)
        is_set = is_set or (ready is not None and ready != old.get(self.condition))
        if self._is_ours_to_set(ready, conditions, standing, is_set=is_set):
            whole = standing if standing.companion else self._of_others(conditions)
            put(self.condition, "False" if whole.companion else "True", whole.reason, whole.message)
        for type in _COMPANIONS:
            held = conditions.get(type)
            lines = _lines(held)
            if (
                held
                and not lines
                and not _is_pending(held)
                and (held["status"] == "True" or type != standing.companion)
            ):
                continue  # the author's own
            wanted = {name: line for name, line in lines.items() if name not in self.reconcilers}
            if type == standing.companion:
                wanted[self.reconcilers[0]] = _one_line(standing.message)
            if not wanted:
                conditions.pop(type, None)
            elif wanted != lines or min(wanted) == self.reconcilers[0]:
                reason = standing.reason if not held or min(wanted) == self.reconcilers[0] else held.get("reason", "")
                put(type, "True", reason, "\n".join(f"[{name}] {wanted[name]}" for name in sorted(wanted)))
        shown = {**status, "conditions": list(conditions.values())}
        if self.has_observed_generation and status.get("observedGeneration") in (
            None,
            before.get("observedGeneration"),
        ):
            shown["observedGeneration"] = generation
        return shown

    def _of_others(self, conditions: dict[str, Json]) -> Standing:
        for type in _COMPANIONS:
            for name, line in _lines(conditions.get(type)).items():
                if name not in self.reconcilers:
                    return Standing(type, conditions[type].get("reason") or type, line)
        return READY

    def _is_ours_to_set(
        self, ready: Json | None, conditions: dict[str, Json], standing: Standing, *, is_set: bool
    ) -> bool:
        if ready is None or _is_pending(ready):
            return True
        if is_set:
            return standing.companion is not None and ready["status"] != "False"
        said = _one_line(ready.get("message") or "")
        speakers = {name for type in _COMPANIONS for name, line in _lines(conditions.get(type)).items() if line == said}
        is_ours = ready["status"] == "False" and not speakers.isdisjoint(self.reconcilers)
        others = speakers.difference(self.reconcilers) if ready["status"] == "False" else set()
        if standing.companion:
            return not others  # two that fail would overwrite each other without end
        is_done = (ready["status"], ready.get("reason"), said) == ("True", _DONE, "")
        return is_done or (is_ours and not others)


def _by_type(conditions: Any) -> dict[str, Json] | None:
    """None if they are not conditions, as in an object that does not fit its model."""
    items = conditions or []
    if not isinstance(items, list) or not all(_is_condition(item) for item in items):
        return None
    by_type = {item["type"]: item for item in items}
    return by_type if len(by_type) == len(items) else None


def _is_condition(item: Any) -> bool:
    return isinstance(item, dict) and all(
        isinstance(item.get(name, default), str)
        for name, default in (("type", None), ("status", None), ("message", ""))
    )


def _is_pending(condition: Json) -> bool:
    return (condition.get("reason"), condition.get("message")) == (PENDING["reason"], PENDING["message"])


def _lines(companion: Json | None) -> dict[str, str]:
    if not companion:
        return {}
    found = [_LINE.fullmatch(line) for line in (companion.get("message") or "").split("\n")]
    return {match[1]: match[2] for match in found if match} if all(found) else {}


def _one_line(text: str) -> str:
    return text.replace("\n", " ")
