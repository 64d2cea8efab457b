"""Limits the workers that the Apps of one namespace can hold at a step that may be slow."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart.outcomes import Postponed

_RETRY_AFTER = timedelta(seconds=30)  # in case the App that was woken before this one no longer needed its share


class Shares:
    def __init__(self, limit: int, wake: Callable[[Key], None]) -> None:
        self._limit = limit
        self._wake = wake
        self._held = Counter[str]()
        self._postponed: dict[str, dict[Key, None]] = {}

    @contextlib.contextmanager
    def take(self, app: Key) -> Iterator[None]:
        """Raises Postponed if the App's namespace has its limit. The App is then woken when a share is free."""
        namespace = app.namespace
        if self._held[namespace] >= self._limit:
            self._postponed.setdefault(namespace, {})[app] = None
            raise Postponed(retry_after=_RETRY_AFTER)
        self._held[namespace] += 1
        try:
            yield
        finally:
            self._held -= Counter([namespace])
            self._wake_next(namespace)

    def _wake_next(self, namespace: str) -> None:
        postponed = self._postponed.pop(namespace, {})
        # The last to leave wakes enough to fill all the shares, so that one which no longer comes stalls nobody.
        for app in list(itertools.islice(postponed, 1 if self._held[namespace] else self._limit)):
            del postponed[app]
            self._wake(app)
        if postponed:
            self._postponed[namespace] = postponed
