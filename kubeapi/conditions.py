"""Status conditions in the shape of `metav1.Condition`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal, Protocol, TypeVar, cast

from trimtab.kubeapi.model import Model


class Condition(Model):
    """One aspect of an object's state, such as Ready."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str = ""
    message: str = ""
    observed_generation: int | None = None
    last_transition_time: datetime | None = None


class _ConditionLike(Protocol):
    """A `Condition`, or another project's variant of it, as `trimtab models` writes them."""

    @property
    def type(self) -> str | None: ...

    @property
    def status(self) -> str | None: ...


ConditionT = TypeVar("ConditionT", bound=_ConditionLike)


def find_condition(conditions: Iterable[ConditionT], type: str) -> ConditionT | None:
    """The condition of this type, or None."""
    for condition in conditions:
        if condition.type == type:
            return condition
    return None


def set_condition(
    conditions: list[ConditionT],
    type: str,
    status: bool | None,
    *,
    reason: str,
    message: str = "",
    observed_generation: int | None = None,
    now: datetime | None = None,
) -> bool:
    """Edit the condition in place, or append it, and say whether that changed anything. `None` is `Unknown`.

    `lastTransitionTime` moves only when `status` does, to `now`, which by default is the present. In a list of another
    class than `Condition`, only the fields that the class declares are set.
    """
    text = "Unknown" if status is None else "True" if status else "False"
    wanted: dict[str, Any] = {
        "status": text,
        "reason": reason,
        "message": message,
        "observed_generation": observed_generation,
    }
    condition = find_condition(conditions, type)
    if condition is None or condition.status != text or not getattr(condition, "last_transition_time", True):
        wanted["last_transition_time"] = (now or datetime.now(UTC)).replace(microsecond=0)
    if condition is None:
        conditions.append(_new_condition(conditions, {"type": type, **wanted}))
        return True
    for name, value in wanted.items():
        if (held := getattr(condition, name, value)) != value and not (held is None and value == ""):
            break
    else:
        setattr(condition, "status", text)  # noqa: B010 (it counts as set, which tells it from the runtime's own)
        return False
    for name, value in wanted.items():
        if hasattr(condition, name):
            setattr(condition, name, value)
    return True


def _new_condition(siblings: list[ConditionT], values: dict[str, Any]) -> ConditionT:
    """A list knows the class of its items only by those that it has."""
    cls: Any = siblings[0].__class__ if siblings else Condition
    try:
        return cast(ConditionT, cls(**{name: values[name] for name in cls.__struct_fields__ if name in values}))
    except TypeError:  # it requires a field of its own
        return cast(ConditionT, Condition(**values))


def remove_condition(conditions: list[ConditionT], type: str) -> bool:
    """Remove the condition, and say whether it was there."""
    count = len(conditions)
    conditions[:] = [condition for condition in conditions if condition.type != type]
    return len(conditions) != count
