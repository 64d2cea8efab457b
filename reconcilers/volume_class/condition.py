"""The `resolved-offerings` condition, and the error that it reports."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from trimtab.reconcilers.volume_class.kinds import AppCondition

CONDITION_TYPE = "resolved-offerings"
MAX_MESSAGE = 32_768  # as in metav1.Condition; a message quotes values of any length

Reason = Literal[
    "SeveralDefaults",
    "VolumeNotFound",
    "SeveralVolumes",
    "InvalidConfiguration",
    "InvalidSize",
    "InvalidClass",
    "TooLarge",
]


class Unresolvable(Exception):
    """The app's volumes cannot be resolved until something changes. `reason` is for logs and metrics."""

    def __init__(self, reason: Reason, message: str) -> None:
        self.reason = reason
        self.message = message[:MAX_MESSAGE]
        super().__init__(self.message)


def with_outcome(
    conditions: Sequence[AppCondition], error: str | None, generation: int, now: datetime
) -> list[AppCondition]:
    """The conditions with ours replaced in place, or appended. `now` is in UTC."""
    if error is None:
        ours = AppCondition(status="True", reason="Success", success=True)
    else:
        ours = AppCondition(status="False", reason="Error", error=True, message=error)
    ours.type, ours.observed_generation = CONDITION_TYPE, generation
    ours.last_transition_time = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    for position, old in enumerate(conditions):
        if old.type == CONDITION_TYPE:
            if old.status == ours.status:
                ours.last_transition_time = old.last_transition_time
            return [*conditions[:position], ours, *conditions[position + 1 :]]
    return [*conditions, ours]
