"""Runs the merges that would hold up the event loop: in one thread, for one namespace after another."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

import anyio

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart.outcomes import Outcome, Postponed
from trimtab.reconcilers.app_chart.values import Layers, is_quick_to_merge, is_slow_to_merge, merged_text

MAX_WAITING_PER_NAMESPACE = 4

_RETRY_AFTER = timedelta(seconds=30)  # in case the App that was woken before this one no longer had anything to merge

_Result: TypeAlias = bytes | tuple[str, str]  # the text, or an outcome's status and message


class _Remembered(NamedTuple):
    versions: list[object]
    result: _Result


class Merger:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._thread = anyio.CapacityLimiter(1)  # more would only take more of the GIL from the event loop
        self._turns = WeakValueDictionary[str, anyio.Lock]()
        self._waiting = Counter[str]()
        self._postponed = defaultdict[str, dict[Key, None]](dict)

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
        namespace = app.namespace
        if self._waiting[namespace] >= MAX_WAITING_PER_NAMESPACE:
            self._postponed[namespace][app] = None
            raise Postponed(retry_after=_RETRY_AFTER)
        self._waiting[namespace] += 1
        try:
            async with self._turns.setdefault(namespace, anyio.Lock()):
                return await self._in_thread(layers)
        finally:
            self._waiting -= Counter([namespace])
            self._wake_next(namespace)

    def _wake_next(self, namespace: str) -> None:
        postponed = self._postponed.pop(namespace, {})
        for app in list(postponed)[: MAX_WAITING_PER_NAMESPACE - self._waiting[namespace]]:
            del postponed[app]
            self._wake(app)
        if postponed:
            self._postponed[namespace] = postponed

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
