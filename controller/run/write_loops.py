"""Slows down a key that keeps rewriting an object in answer to that object's own changes, as in a fight.

A status that answers a new generation is no rewrite. A loop that passes through a second object is not seen.
"""

import contextlib

import msgspec

from trimtab.controller.run.object_state import ObjectState
from trimtab.controller.run.run import Run
from trimtab.controller.scheduling.limiters import TokenBucket
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.patches import changes
from trimtab.kubeapi.writes import WriteResult
from trimtab.metrics.collectors import ControllerMetrics

BURST = 20
INTERVAL = 5.0


def slow_write_loops(
    state: ObjectState, run: Run, answered_generation: int, now: float, metrics: ControllerMetrics
) -> None:
    buckets = {target: bucket for target, bucket in (state.loops or {}).items() if not bucket.is_full(now)}
    for result in run.rewrites:
        write = result.write
        answers_spec = write.subresource == "status" and run.generation != answered_generation
        if answers_spec or (write.verb == "apply" and not _fields(result)):
            continue
        target = (write.resource.kind, result.key)
        delay = buckets.setdefault(target, TokenBucket(rate=1 / INTERVAL, burst=BURST)).reserve(now)
        if delay:
            state.not_before = now + delay
            metrics.write_loops(write.resource.kind).inc()
            Log(**run.log_fields).warning(
                "Write loop: this object is rewritten again and again, perhaps by two controllers; slowing down",
                target=f"{write.resource.kind} {result.key}",
                fields=_fields(result)[:20],
                delay=round(delay, 1),
            )
    state.loops = buckets or None


def _fields(result: WriteResult) -> list[str]:
    if result.write.before is not None and result.returned_object and not result.gone:
        with contextlib.suppress(RecursionError):
            return [change.path for change in changes(msgspec.json.decode(result.write.before), result.content())]
    return ["(the whole object)"]
