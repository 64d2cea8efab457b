"""Counts every attempt at a request, by its method and the answer's code."""

from collections.abc import Callable

from multidict import MultiMapping
from prometheus_client import Counter

from trimtab.kubeapi.chain import Link, Request


class RequestMetrics(Link):
    def __init__(self, requests: Counter, host: Callable[[], str]) -> None:
        self._requests, self._host = requests, host
        self._counters: dict[tuple[str, str], Counter] = {}

    def answered(self, request: Request, code: str, headers: MultiMapping[str]) -> None:
        labels = (code, request.method)
        if labels not in self._counters:
            self._counters[labels] = self._requests.labels(*labels, self._host())
        self._counters[labels].inc()
