"""Calls an author's code so that, whatever it does, a result comes back."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from trimtab.controller.outcomes import ReconcileTimeout, Result, is_deliberate, leaves_of
from trimtab.controller.scheduling.workers import Job


async def guarded(job: Job, timeout: float, call: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
    """It raises only CancelledError, and only when the manager is aborted."""
    cancellation = job.cancellation
    timer = asyncio.get_running_loop().call_later(timeout, cancellation.begin)
    try:
        cancellation.awaiting = coroutine = call()
        return await coroutine
    except (GeneratorExit, KeyboardInterrupt):
        raise
    except BaseException as raised:
        return _as_result(raised, job, timeout)
    finally:
        timer.cancel()
        cancellation.awaiting = None
        cancellation.end()
        while cancellation.task.cancelling():  # the author's own, which must not count against the next request
            cancellation.task.uncancel()
        if job.interruption == "abort":
            raise asyncio.CancelledError


def _as_result(raised: BaseException, job: Job, timeout: float) -> Exception:
    if isinstance(raised, ExceptionGroup):
        leaves = list(leaves_of(raised))
        return leaves[0] if len(leaves) == 1 or all(map(is_deliberate, leaves)) else raised
    if isinstance(raised, Exception):
        return raised
    error: Exception
    if job.interruption:
        error = ReconcileTimeout("the reconcile did not end within the shutdown timeout")
    elif job.cancellation.has_begun:
        error = ReconcileTimeout(f"the reconcile did not end within {timeout:g} s")
    elif isinstance(raised, asyncio.CancelledError):
        error = RuntimeError("the reconcile awaited something that was cancelled")
    else:
        error = RuntimeError(f"the reconcile raised {type(raised).__name__}")
    error.__cause__ = raised  # its traceback shows where
    return error
