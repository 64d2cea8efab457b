"""A Component's status: our conditions among other owners', and the summary of them all."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from trimtab.reconcilers.required_capability.kinds import ComponentStatus
from trimtab.reconcilers.required_capability.matching import Verdict

DEPENDENT_TYPE = {"Group": "halkyon.io", "Version": "v1beta1", "Kind": "Capability"}


def set_verdicts(status: ComponentStatus, verdicts: Mapping[str, Verdict], now: datetime) -> list[str]:
    """Edit the status, if it differs, and return the names of the requirements whose failure is new."""
    stored = status.conditions or []
    if not verdicts and not any(map(_is_ours, stored)):
        return []
    timestamp = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions, unplaced, known = [], dict(verdicts), set()
    for condition in stored:
        if not _is_ours(condition):
            conditions.append(condition)
        elif verdict := unplaced.pop(name := _text(condition, "dependentName"), None):
            if (_text(condition, "type"), _text(condition, "message")) == verdict:
                known.add(name)
            is_right = name in known and condition.get("reason") == verdict.type
            conditions.append(condition if is_right else _condition(name, verdict, timestamp))
    conditions += [_condition(name, verdict, timestamp) for name, verdict in unplaced.items()]
    reason, message = _summary(conditions)
    if (conditions, reason, message) != (stored, status.reason, status.message):
        status.conditions, status.reason, status.message = conditions or None, reason, message
        status.last_update = timestamp
    return [name for name, verdict in verdicts.items() if verdict.type == "Failed" and name not in known]


def _condition(name: str, verdict: Verdict, timestamp: str) -> dict[str, Any]:
    return {
        "type": verdict.type,
        "reason": verdict.type,
        "dependentType": dict(DEPENDENT_TYPE),
        "dependentName": name,
        **({"message": verdict.message} if verdict.message else {}),
        "lastTransitionTime": timestamp,
    }


def _summary(conditions: list[Any]) -> tuple[str | None, str | None]:
    unready = [condition for condition in conditions if _text(condition, "type") != "Ready"]
    if not unready:
        return "Ready" if conditions else None, None
    reason = "Failed" if any(_text(condition, "type") == "Failed" for condition in unready) else "Pending"
    lines = (": ".join(filter(None, (_text(entry, "dependentName"), _text(entry, "message")))) for entry in unready)
    return reason, "; ".join(filter(None, lines)) or None


def _is_ours(condition: object) -> bool:
    dependent = condition.get("dependentType") if isinstance(condition, dict) else None
    return isinstance(dependent, dict) and DEPENDENT_TYPE.items() <= dependent.items()


def _text(condition: object, name: str) -> str:
    value = condition.get(name) if isinstance(condition, dict) else None
    return "" if value is None else str(value)
