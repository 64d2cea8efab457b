"""Waits until a manager has come to rest, by asking the server and not by guessing at a quiet time."""

import anyio
import anyio.lowlevel

from trimtab.controller.controller import Controller
from trimtab.controller.manager import Manager, internals_of
from trimtab.kubeapi.errors import ApiError, Unreachable
from trimtab.kubeapi.resources import Key

# After this many failures in a row, a key counts as resting in its failure.
SETTLED_FAILURES = 5
_SOON = 1.0  # a retry that is further off is not waited for
_POLL = 0.01


async def settle(manager: Manager) -> None:
    """Return once every cache equals the server, no key is due, and the Events are sent. The caller sets a deadline.

    A key that waits for a later `Requeue`, or keeps failing, is at rest.
    """
    shared, controllers = internals_of(manager)
    runs = [0]

    def count(*_: object) -> None:
        runs[0] += 1

    shared.observers.append(count)
    try:
        while True:
            before = runs[0]
            if not unsettled(manager) and await _caught_up(manager, controllers):
                if shared.events:
                    await shared.events.flush()
                if runs[0] == before and not unsettled(manager):
                    return
            await anyio.sleep(_POLL)
    finally:
        shared.observers.remove(count)


async def until_idle(managers: list[Manager], timeout: float) -> None:
    """Until no key is due or held, without asking the server."""
    controllers = [controller for manager in managers for controller in internals_of(manager)[1]]
    with anyio.move_on_after(timeout):
        await anyio.lowlevel.checkpoint()
        while busy := [c for c in controllers if c.is_working and (len(c.queue) or c.queue.held)]:
            await anyio.lowlevel.checkpoint()
            await busy[0].workers.idle()


def unsettled(manager: Manager) -> list[str]:
    """A few of the controllers and keys that have work left."""
    found = []
    for controller in internals_of(manager)[1]:
        if not controller.is_working:
            found += [] if controller.waiting_for else [f"{controller.name} has not started"]
        elif key := controller.queue.peek() or next((k for k in controller.states if _has_work(controller, k)), None):
            found.append(f"{controller.name}: {controller.declared.kind.name} {key}")
    return found


def _has_work(controller: Controller, key: Key) -> bool:
    state = controller.states[key]
    retry = state.retry
    is_eager = retry.outcome == "requeue" and retry.requeues
    is_retried = retry.outcome != "waiting" and 0 < retry.failures < SETTLED_FAILURES
    is_retried_soon = is_retried and (controller.queue.due_in(key) or 0) < _SOON
    return bool(state.causes or retry.outcome == "conflict" or is_eager or is_retried_soon)


async def _caught_up(manager: Manager, controllers: list[Controller]) -> bool:
    caches = [internals_of(manager)[0].cache, *(cache for c in controllers for cache in c.remotes.caches)]
    try:
        for informer in [informer for cache in caches for informer in cache.informers]:
            if informer.spec.kind != "Lease" and not await informer.has_caught_up():
                return False
    except (ApiError, Unreachable):
        return False
    return True
