"""Slows down a key that keeps rewriting an object in answer to that object's own changes, as in a fight.

A status that answers a new generation is no rewrite. A loop that passes through a second object is not seen.
"""

import msgspec

from trimtab.controller.limiters import TokenBucket
from trimtab.controller.run import Run
from trimtab.kubeapi.connection import Write
from trimtab.kubeapi.patches import changes
from trimtab.metrics.collectors import ControllerMetrics

BURST = 20
INTERVAL = 5.0


def slow_write_loops(run: Run, now: float, metrics: ControllerMetrics) -> None:
    state = run.state
    buckets = {target: bucket for target, bucket in (state.loops or {}).items() if not bucket.is_full(now)}
    for write in run.rewrites:
        answers_spec = write.subresource == "status" and run.generation != state.generation
        if answers_spec or not _changed_something(write):
            continue
        target = (write.resource.kind, write.key)
        delay = buckets.setdefault(target, TokenBucket(rate=1 / INTERVAL, burst=BURST)).reserve(now)
        if delay:
            state.not_before = now + delay
            metrics.write_loops(write.resource.kind).inc()
            run.log.warning(
                "Write loop: this object is rewritten again and again, perhaps by two controllers; slowing down",
                target=f"{write.resource.kind} {write.key}",
                fields=_fields(write)[:20],
                delay=round(delay, 1),
            )
    state.loops = buckets or None


def _changed_something(write: Write) -> bool:
    return write.verb != "apply" or write.before is None or bool(_fields(write))


def _fields(write: Write) -> list[str]:
    if write.before is None or write.gone or not write.returned_object:
        return ["(the whole object)"]
    return [
        change.path for change in changes(msgspec.json.decode(write.before), msgspec.json.decode(write.result().raw))
    ]
