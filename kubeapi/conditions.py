"""Status conditions in the shape of `metav1.Condition`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from trimtab.kubeapi.model import Model


class Condition(Model):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str = ""
    message: str = ""
    observed_generation: int | None = None
    last_transition_time: datetime | None = None


def find_condition(conditions: Iterable[Condition], type: str) -> Condition | None:
    return next((condition for condition in conditions if condition.type == type), None)


def set_condition(
    conditions: list[Condition],
    type: str,
    status: bool | None,
    *,
    reason: str,
    message: str = "",
    observed_generation: int | None = None,
    now: datetime | None = None,
) -> bool:
    """Edit the condition in place, or append it, and say whether that changed anything. `None` is `Unknown`.

    `lastTransitionTime` moves only when `status` does.
    """
    text: Literal["True", "False", "Unknown"] = "Unknown" if status is None else "True" if status else "False"
    condition = find_condition(conditions, type)
    before = condition.replace() if condition else None
    if condition is None:
        conditions.append(condition := Condition(type=type, status=text))
    if condition.status != text or condition.last_transition_time is None:
        condition.last_transition_time = (now or datetime.now(UTC)).replace(microsecond=0)
    condition.status = text
    condition.reason = reason
    condition.message = message
    condition.observed_generation = observed_generation
    return condition != before


def remove_condition(conditions: list[Condition], type: str) -> bool:
    """Remove the condition, and say whether it was there."""
    count = len(conditions)
    conditions[:] = [condition for condition in conditions if condition.type != type]
    return len(conditions) != count
