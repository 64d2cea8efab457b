"""`ctx.require_ready`."""

from collections.abc import Iterable
from datetime import datetime

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.children.family import UNWATCHED_RETRY
from trimtab.controller.outcomes import Blocked, Waiting
from trimtab.controller.run.run import Run
from trimtab.controller.run.run_link import depend_on
from trimtab.informers.tracking import Change
from trimtab.kubeapi.codec import document_of
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.health import SCHEDULING_GRACE, HealthState, health_of
from trimtab.kubeapi.resources import Key, Kind, key_of, kind_of
from trimtab.kubeapi.writes import Manifest

_NAMED = 3


def require_ready(run: Run, clusters: list[BoundWatches], objects: Iterable[Manifest], now: datetime) -> None:
    failed: list[str] = []
    pending: list[str] = []
    for obj in objects:
        kind, key, document = kind_of(obj), key_of(obj), document_of(obj)
        metadata = (document.content.get("metadata") or {}) if document else {}
        if not metadata.get("uid"):
            raise ValueError(f"{kind.name} {key} has no status: pass require_ready what a read or a write returned")
        is_followed = _follow(run, clusters, kind, key, metadata["uid"], metadata.get("resourceVersion", ""))
        state, message = health_of(obj, now=now)
        if state is HealthState.CURRENT:
            continue
        (failed if state is HealthState.FAILED else pending).append(f"{kind.name} {key}: {message}")
        if not is_followed:
            run.look_again_within(UNWATCHED_RETRY)
        elif kind.name == "Pod" and state is HealthState.IN_PROGRESS and "schedul" in message:
            run.look_again_within(SCHEDULING_GRACE.total_seconds())  # it fails by time alone
    if failed:
        raise Blocked("ChildFailed", _listed(failed))
    if pending:
        raise Waiting("ChildNotReady", _listed(pending))


def _follow(run: Run, clusters: list[BoundWatches], kind: Kind, key: Key, uid: str, version: str) -> bool:
    """Subscribes to every change, since health rests on fields that the author's model need not declare."""
    found = [
        (watches, bound, informer, informer.store.get(*key))
        for watches in clusters
        for bound, informer in watches.for_write(kind, key.namespace)
    ]
    holding = [entry for entry in found if entry[3] and entry[3].uid == uid]
    if holding and all(bound.watch.metadata_only and not bound.watch.lazy for _, bound, _, _ in holding):
        raise ConfigError(f"require_ready needs the status of {kind.name}: take metadata_only off its Watch")
    for watches, bound, informer, cached in holding or found:
        if informer.started:
            depend_on(run, watches, key, None, bound, informer)
        if holding and cached and cached.version != version:  # in a way that did not wake the run
            run.state.wake(Change(*key, cached, cached).as_cause(kind.name))
    return bool(holding)


def _listed(problems: list[str]) -> str:
    more = f"; and {len(problems) - _NAMED} more" if len(problems) > _NAMED else ""
    return "; ".join(problems[:_NAMED]) + more
