"""The answer to `trimtab why`, as JSON. It holds names and never contents."""

import heapq
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from trimtab.controller.controller import Controller
from trimtab.controller.observe.history import MAX_ENTRIES, History, RunRecord
from trimtab.controller.observe.sources import sources_of
from trimtab.informers.indexes import UNINDEXABLE, FieldIndexer, by_owner
from trimtab.informers.tracking import STATE, Topic
from trimtab.kubeapi.resources import Key, Kind
from trimtab.kubeapi.selectors import Selector
from trimtab.metrics.server import Page

MAX_LISTED = 10_000


def why_page(controllers: Iterable[Controller], history: History, query: Mapping[str, str]) -> Page:
    controllers, wanted = list(controllers), query.get("kind", "")
    if not wanted:
        return _json(_troubled(controllers, history, query.get("namespace", "")))
    matching = [controller for controller in controllers if wanted.lower() in _spellings(controller.declared.kind)]
    if not matching:
        kinds = ", ".join(sorted({controller.declared.kind.name for controller in controllers}))
        return _json({"error": f"no running reconciler reconciles {wanted}. Choose from: {kinds}"}, 404)
    kind, name = matching[0].declared.kind, query.get("name", "")
    key = Key(query.get("namespace") or "default" if kind.namespaced else "", name)
    known = [controller for controller in matching if key in controller.states or history.of(controller.name, key)]
    if not known:
        elsewhere = sorted({other.namespace for other in matching[0].states if other.name == name})[:5]
        cure = f"It has one in: {', '.join(elsewhere)}; pass -n" if elsewhere else "Check the name, and the shard"
        problem = matching[0].waiting_for or f"this controller knows no {kind.name} {key}. {cure}"
        return _json({"error": problem}, 404)
    reconcilers = [_explain(controller, key, history) for controller in known]
    for controller, entry in zip(known, reconcilers, strict=True):
        if query.get("sources") and (state := controller.states.get(key)) and controller.is_working:
            entry["sources"] = sources_of(controller, state)
    return _json({"kind": kind.name, "namespace": key.namespace, "name": name, "reconcilers": reconcilers})


def _troubled(controllers: list[Controller], history: History, namespace: str) -> dict[str, Any]:
    found = [
        (state.retry.outcome != "error", controller.name, key, controller, state)
        for controller in controllers
        for key, state in controller.states.items()
        if state.retry.outcome in ("error", "blocked") and namespace in ("", key.namespace)
    ]
    entries = [
        {
            "reconciler": name,
            "kind": controller.declared.kind.name,
            **key._asdict(),
            "state": state.retry.outcome,
            "reason": state.reason,
            "failures": state.retry.failures,
            "message": next((record.message for record in reversed(history.of(name, key))), ""),
        }
        for _, name, key, controller, state in heapq.nsmallest(MAX_LISTED, found, key=lambda entry: entry[:3])
    ]
    is_standby = not any(controller.is_working or controller.waiting_for for controller in controllers)
    return {"troubled": entries, "omitted": len(found) - len(entries), "standby": bool(controllers) and is_standby}


def _json(content: dict[str, Any], status: int = 200) -> Page:
    return Page(msgspec.json.encode(content), status, "application/json")


def _spellings(kind: Kind) -> set[str]:
    names = {kind.name.lower(), kind.plural, *kind.short_names}
    return names | {f"{name}.{kind.group}" for name in names}


def _explain(controller: Controller, key: Key, history: History) -> dict[str, Any]:
    state, due_in = controller.states.get(key), controller.queue.due_in(key)
    if state is None:
        standing = "gone"
    elif controller.queue.is_held(key):
        standing = "running"
    elif not controller.is_working:
        standing = "standby"
    else:
        standing = "queued" if due_in == 0 or state.retry.outcome is None else state.retry.outcome
    reads = [read for read in state.reads if _is_worth_showing(read.topic)] if state else []
    shown = (_describe(read.subscribers.kind, read.topic, read.selector) for read in reads[:MAX_ENTRIES])
    return {
        "reconciler": controller.name,
        "state": standing,
        "reason": state.reason if state else "",
        "failures": state.retry.failures if state else 0,
        "nextRun": None if due_in is None else _time(time.time() + due_in),
        "wakesOn": list(dict.fromkeys(shown)),  # an apply and `require_ready` both subscribe to a child
        "wakesOnOmitted": max(0, len(reads) - MAX_ENTRIES),
        "runs": [_run(record) for record in history.of(controller.name, key)],
    }


def _is_worth_showing(topic: Topic) -> bool:
    """Not the hold on another cluster, or the watch for misfits that comes with each read by index."""
    return topic.by != "cluster" and not (isinstance(topic.by, FieldIndexer) and topic.value is UNINDEXABLE)


def _run(record: RunRecord) -> dict[str, Any]:
    return {
        "id": record.id,
        "started": _time(record.started),
        "seconds": round(record.duration, 4),
        "causes": [str(cause) for cause in record.causes],
        "reads": [
            {
                "what": _describe(read.kind, read.topic, read.selector),
                "list": read.topic.by != "name",
                "found": int(read.found),
            }
            for read in record.reads
        ],
        "writes": [str(write) for write in record.writes if not write.refusal],
        "refused": [
            {"write": str(msgspec.structs.replace(write, refusal="")), "message": write.refusal}
            for write in record.writes
            if write.refusal
        ],
        "finalize": record.is_finalizing,
        "line": record.line,
        "traceId": record.trace_id,
        "omitted": record.omitted,
        "outcome": record.outcome,
        "reason": record.reason,
        "message": record.message,
    }


def _describe(kind: str, topic: Topic, selector: Selector) -> str:
    if topic == STATE:
        return f"the cache of {kind} becoming readable"
    if topic.by == "name":
        return f"{kind} {Key(topic.namespace, topic.value or '')}"
    text = f"every {kind}" + (f" in {topic.namespace}" if topic.namespace else "")
    if isinstance(topic.by, FieldIndexer):
        text += f" with {topic.by.name}={topic.value}"
    elif topic.by is by_owner:
        text += " that it owns"
    return text + (f" labelled {selector}" if selector else "")


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
