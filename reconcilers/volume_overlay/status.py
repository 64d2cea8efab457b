"""What became of an overlay, and how its status says so."""

from datetime import datetime
from typing import Literal, NamedTuple, cast

from trimtab.kubeapi import Condition, find_condition, set_condition
from trimtab.reconcilers.volume_overlay.kinds import MAX_MESSAGE, TargetRef, UnreadableOverlay, VolumeOverlay

_SERVER_MESSAGE_TAIL = 500  # the server may quote the whole workload first, and give the cause last


class Outcome(NamedTuple):
    reason: Literal["Applied", "TargetNotFound", "Conflict", "ContainerNotFound", "Rejected"]
    message: str


def applied(target: TargetRef) -> Outcome:
    return Outcome("Applied", f"applied to {target.kind} {target.name}")


def target_not_found(target: TargetRef) -> Outcome:
    problem = f"{target.kind} {target.name} does not exist or is being deleted"
    return Outcome("TargetNotFound", f"{problem}: create it, or correct spec.targetRef")


def refused(server_message: str) -> Outcome:
    return Outcome("Rejected", server_message[-_SERVER_MESSAGE_TAIL:])


def set_outcome(overlay: VolumeOverlay | UnreadableOverlay, outcome: Outcome, now: datetime) -> bool:
    """Edit the overlay's status, and say whether it now has a failure that it did not have before."""
    conditions = cast(list[Condition], overlay.status.conditions)
    reason, message, generation = outcome.reason, outcome.message[:MAX_MESSAGE], overlay.metadata.generation
    old = find_condition(conditions, "Ready")
    is_known = old is not None and (old.status, old.reason, old.message) == ("False", reason, message)
    is_ready = reason == "Applied"
    set_condition(
        conditions, "Ready", is_ready, reason=reason, message=message, observed_generation=generation, now=now
    )
    overlay.status.observed_generation = generation
    return not (is_ready or is_known)
