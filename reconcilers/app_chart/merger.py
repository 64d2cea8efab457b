"""Runs the merges that would hold up the event loop: in one thread, for one namespace after another."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import anyio

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.shares import Shares
from trimtab.reconcilers.app_chart.values import Layers, is_quick_to_merge, is_slow_to_merge, merged_text

MAX_WAITING_PER_NAMESPACE = 4

_Result: TypeAlias = bytes | tuple[str, str]  # the text, or an outcome's status and message


class _Remembered(NamedTuple):
    versions: list[object]
    result: _Result


class Merger:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._shares = Shares(MAX_WAITING_PER_NAMESPACE, wake)
        self._thread = anyio.CapacityLimiter(1)  # more would only take more of the GIL from the event loop
        self._turns = WeakValueDictionary[str, anyio.Lock]()

    async def merge(self, layers: Layers, app: Key, memo: dict[str, Any]) -> bytes:
        """Raises the outcome of a failure, or Postponed. A slow merge is not repeated while its sources stay."""
        slot = f"merged {layers[0][0].kind.__name__}"
        last: _Remembered | None = memo.pop(slot, None)
        if is_quick_to_merge(layers):
            return merged_text(layers)
        versions: list[object] = [(source, obj and obj.metadata.resource_version) for source, obj in layers]
        result = last.result if last and last.versions == versions else await self._in_turn(layers, app)
        if is_slow_to_merge(layers):
            memo[slot] = _Remembered(versions, result)
        if isinstance(result, bytes):
            return result
        raise Outcome(*result)

    async def _in_turn(self, layers: Layers, app: Key) -> _Result:
        with self._shares.take(app):
            async with self._turns.setdefault(app.namespace, anyio.Lock()):
                return await self._in_thread(layers)

    async def _in_thread(self, layers: Layers) -> _Result:
        abandoned = threading.Event()

        def work() -> _Result:
            try:
                return merged_text(layers, is_abandoned=abandoned.is_set)
            except Outcome as outcome:  # its traceback would keep the parsed values alive
                return outcome.status, outcome.message

        try:
            return await anyio.to_thread.run_sync(work, limiter=self._thread, abandon_on_cancel=True)
        finally:
            abandoned.set()
