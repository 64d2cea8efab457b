"""Whether an object has become what its spec asks for, by the kstatus conventions that Flux and Helm follow too."""

import enum
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from trimtab.kubeapi.codec import Json, to_manifest
from trimtab.kubeapi.official_models import Writable, own

SCHEDULING_GRACE = timedelta(seconds=15)
_NO_DEADLINE = 2**31 - 1  # with this `progressDeadlineSeconds`, a Deployment gets no Progressing condition


class HealthState(enum.StrEnum):
    """The four verdicts of kstatus. Each equals its name there, as in `state == "InProgress"`."""

    CURRENT = "Current"
    IN_PROGRESS = "InProgress"
    FAILED = "Failed"
    TERMINATING = "Terminating"


class Health(NamedTuple):
    """An object's `state`, and a `message` that says why. The message does not name the object."""

    state: HealthState
    message: str


class _Fields:
    """A mapping in which a field of the wrong type counts as absent, since a custom kind may hold anything."""

    def __init__(self, content: object) -> None:
        self._content: Json = content if isinstance(content, dict) else {}

    def __getitem__(self, name: str) -> "_Fields":
        return _Fields(self._content.get(name))

    def text(self, name: str) -> str:
        return value if isinstance(value := self._content.get(name), str) else ""

    def number(self, name: str) -> int | None:
        return value if type(value := self._content.get(name)) is int else None

    def count(self, name: str, default: int = 0) -> int:
        return default if (value := self.number(name)) is None else value

    def each(self, name: str) -> list["_Fields"]:
        return list(map(_Fields, items)) if isinstance(items := self._content.get(name), list) else []


class _Condition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str

    def __str__(self) -> str:
        return self.message or f"{self.type} is {self.status}" + (f" ({self.reason})" if self.reason else "")


class _Subject(NamedTuple):
    metadata: _Fields
    spec: _Fields
    status: _Fields
    conditions: list[_Condition]
    now: datetime | None

    def has(self, type: str, status: str = "True") -> _Condition | None:
        return next((found for found in self.conditions if (found.type, found.status) == (type, status)), None)


def health_of(obj: Writable | Mapping[str, Any], *, now: datetime | None = None) -> Health:
    """The health of a model or a mapping. A partial model is judged on all that it was read with.

    A kind with no rule of its own is judged by `observedGeneration` and its `Reconciling`, `Stalled` and `Ready`
    conditions, and is `Current` if it has none. `now`, by default the present, matters only for a Pod that cannot be
    scheduled: that is `Failed` once it is 15 seconds old.
    """
    content = _Fields(to_manifest(obj if isinstance(obj, Mapping) else own(obj)))
    conditions = [_Condition(*map(item.text, _Condition._fields)) for item in content["status"].each("conditions")]
    subject = _Subject(content["metadata"], content["spec"], content["status"], conditions, now)
    group = content.text("apiVersion").rpartition("/")[0]
    return _of_any_kind(subject) or _RULES.get((group, content.text("kind")), _by_ready_condition)(subject)


def _current(message: object) -> Health:
    return Health(HealthState.CURRENT, str(message))


def _in_progress(message: object) -> Health:
    return Health(HealthState.IN_PROGRESS, str(message))


def _failed(message: object) -> Health:
    return Health(HealthState.FAILED, str(message))


def _of_any_kind(subject: _Subject) -> Health | None:
    if subject.metadata.text("deletionTimestamp"):
        return Health(HealthState.TERMINATING, "it is being deleted")
    generation, observed = subject.metadata.number("generation"), subject.status.number("observedGeneration")
    if generation is not None and observed is not None and generation != observed:
        return _in_progress(f"its controller has not yet seen generation {generation}")
    for condition in subject.conditions:
        if condition.status == "True" and condition.type in ("Reconciling", "Stalled"):
            return _failed(condition) if condition.type == "Stalled" else _in_progress(condition)
    return None


def _by_ready_condition(subject: _Subject) -> Health:
    for condition in subject.conditions:
        if condition.type == "Ready" and condition.status in ("True", "False", "Unknown"):
            return _current(condition) if condition.status == "True" else _in_progress(condition)
    return _exists(subject)


def _exists(subject: _Subject) -> Health:
    return _current("it exists")


def _too_few(subject: _Subject, wanted: int, **states: str) -> Health | None:
    """The first of these counts in the status that is below `wanted`."""
    for state, name in states.items():
        if (count := subject.status.count(name)) < wanted:
            return _in_progress(f"{count} of {wanted} Pods are {state}")
    return None


def _too_many(subject: _Subject, wanted: int) -> Health | None:
    count = subject.status.count("replicas")
    return _in_progress(f"it has {count} Pods, and wants only {wanted}") if count > wanted else None


def _all_ready(wanted: int) -> Health:
    return _current(f"{wanted} of {wanted} Pods are ready")


def _deployment(subject: _Subject) -> Health:
    progress = [condition for condition in subject.conditions if condition.type == "Progressing"]
    if overdue := next((found for found in progress if found.reason == "ProgressDeadlineExceeded"), None):
        return _failed(overdue)
    wanted = subject.spec.count("replicas", 1)
    if unfinished := (
        _too_few(subject, wanted, created="replicas", updated="updatedReplicas")
        or _too_many(subject, wanted)
        or _too_few(subject, subject.status.count("updatedReplicas"), available="availableReplicas")
        or _too_few(subject, wanted, ready="readyReplicas")
    ):
        return unfinished
    rolled_out = any((found.status, found.reason) == ("True", "NewReplicaSetAvailable") for found in progress)
    if not rolled_out and subject.spec.count("progressDeadlineSeconds", _NO_DEADLINE) != _NO_DEADLINE:
        return _in_progress("its rollout has not finished")
    return _all_ready(wanted) if subject.has("Available") else _in_progress("it is not available yet")


def _stateful_set(subject: _Subject) -> Health:
    strategy, wanted = subject.spec["updateStrategy"], subject.spec.count("replicas", 1)
    if strategy.text("type") == "OnDelete":
        return _current("with the strategy OnDelete, it has no rollout to wait for")
    if unfinished := _too_few(subject, wanted, created="replicas", ready="readyReplicas") or _too_many(subject, wanted):
        return unfinished
    if (partition := strategy["rollingUpdate"].count("partition", -1)) != -1:
        return _too_few(subject, wanted - partition, updated="updatedReplicas") or _all_ready(wanted)
    if subject.status.text("currentRevision") != subject.status.text("updateRevision"):
        return _in_progress("its rollout has not finished")
    return _too_few(subject, wanted, current="currentReplicas") or _all_ready(wanted)


def _daemon_set(subject: _Subject) -> Health:
    wanted = subject.status.count("desiredNumberScheduled", -1)
    if wanted == -1 or None in (subject.metadata.number("generation"), subject.status.number("observedGeneration")):
        return _in_progress("its controller has not yet seen it")
    return _too_few(
        subject,
        wanted,
        scheduled="currentNumberScheduled",
        updated="updatedNumberScheduled",
        available="numberAvailable",
        ready="numberReady",
    ) or _all_ready(wanted)


def _replica_set(subject: _Subject) -> Health:
    if failure := subject.has("ReplicaFailure"):
        return _in_progress(failure)
    wanted = subject.spec.count("replicas", 1)
    return (
        _too_few(subject, wanted, labelled="fullyLabeledReplicas", available="availableReplicas", ready="readyReplicas")
        or _too_many(subject, wanted)
        or _all_ready(wanted)
    )


def _job(subject: _Subject) -> Health:
    for condition in subject.conditions:
        if condition.status == "True" and condition.type in ("Complete", "Failed"):
            return _failed(condition) if condition.type == "Failed" else _current("it has completed")
    return _current("it is running") if subject.status.text("startTime") else _in_progress("it has not started")


def _pod(subject: _Subject) -> Health:
    phase = subject.status.text("phase")
    if phase in ("Succeeded", "Failed"):
        return _current(f"it has ended, in the phase {phase}")
    if phase == "Running":
        if subject.has("Ready"):
            return _current("it is ready")
        crashing = [
            container.text("name")
            for container in subject.status.each("containerStatuses")
            if container["state"]["waiting"].text("reason") == "CrashLoopBackOff"
        ]
        return _failed(f"it keeps crashing in {', '.join(crashing)}") if crashing else _in_progress("it is not ready")
    unscheduled = subject.has("PodScheduled", "False")
    if phase == "Pending" and unscheduled and unscheduled.reason == "Unschedulable":
        return _in_progress(unscheduled) if _is_young(subject) else _failed(unscheduled)
    return _in_progress(f"it is in the phase {phase or 'Pending'}")


def _is_young(subject: _Subject) -> bool:
    try:
        created = datetime.fromisoformat(subject.metadata.text("creationTimestamp"))
    except ValueError:
        return False
    return (subject.now or datetime.now(UTC)).timestamp() - created.timestamp() < SCHEDULING_GRACE.total_seconds()


def _claim(subject: _Subject) -> Health:
    return _current("it is bound") if subject.status.text("phase") == "Bound" else _in_progress("it is not bound")


def _service(subject: _Subject) -> Health:
    if subject.spec.text("type") == "LoadBalancer" and not subject.spec.text("clusterIP"):
        return _in_progress("it has no cluster IP yet")
    return _exists(subject)


def _crd(subject: _Subject) -> Health:
    for condition in subject.conditions:
        match condition:
            case ("Established", "True", _, _):
                return _current("it is established")
            case ("Established", "False", "Installing", _):
                pass
            case ("Established" | "NamesAccepted", "False", _, _):
                return _failed(condition)
    return _in_progress("it is not established yet")


_RULES: dict[tuple[str, str], Callable[[_Subject], Health]] = {
    ("", "ConfigMap"): _exists,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Pod"): _pod,
    ("", "Secret"): _exists,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _crd,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "CronJob"): _exists,
    ("batch", "Job"): _job,
    ("policy", "PodDisruptionBudget"): _exists,
}
