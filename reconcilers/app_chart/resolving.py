"""Goes round a Catalog's repositories until one gives the App's tarball.

A pass that is postponed for a slow fetch leaves that fetch and the failures so far in the App's memo. So the next one
gets on even if a fetch failed or an index has expired by then, and no App holds more than one index.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart import repositories
from trimtab.reconcilers.app_chart.index_cache import Fetch, IndexCache
from trimtab.reconcilers.app_chart.index_yaml import Index
from trimtab.reconcilers.app_chart.kinds import App, Catalog
from trimtab.reconcilers.app_chart.outcomes import Outcome, Postponed
from trimtab.reconcilers.app_chart.repositories import Tarball
from trimtab.reconcilers.app_chart.urls import is_url, join, shown

_LONGEST_WAIT = 30.0  # in a worker; it shrinks with each repository, so that a pass ends within its timeout


@dataclass
class _Progress:
    inputs: tuple[str, ...] = ()
    failures: dict[str, tuple[str, str]] = field(default_factory=dict)  # by repository: a status and a message
    pending: dict[str, Fetch] = field(default_factory=dict)


class Resolver:
    """For one pass. It takes the progress out of the memo, so that only the very next pass can use it."""

    def __init__(self, indexes: IndexCache, app: App, memo: dict[str, Any]) -> None:
        self._indexes = indexes
        self._app = app
        self._memo = memo
        self._progress: _Progress = memo.pop("resolving", None) or _Progress()

    async def resolve(self, catalog: Catalog, order: list[str], retry_after: timedelta) -> Tarball:
        """Raises the outcome of the last repository, or Postponed."""
        inputs = (self._app.spec.name, self._app.spec.version, catalog.metadata.uid, catalog.metadata.resource_version)
        if self._progress.inputs != inputs:
            self._progress = _Progress(inputs)
        failures = self._progress.failures
        for repository in order:
            try:
                if repository not in failures:
                    return await self._tarball(repository, catalog)
            except Outcome as outcome:
                failures[repository] = outcome.status, outcome.message
        raise Outcome(*failures[order[-1]], retry_after=retry_after)

    async def _tarball(self, repository: str, catalog: Catalog) -> Tarball:
        if not repositories.has_index(repository, catalog):
            return repositories.tarball_without_index(repository, self._app, catalog)
        return repositories.tarball_from_index(repository, self._app, await self._index(repository, catalog))

    async def _index(self, repository: str, catalog: Catalog) -> Index:
        if not is_url(repository):
            raise _unreadable(repository, "its address is not an http or https URL")
        progress, metadata = self._progress, self._app.metadata
        fetch = progress.pending.pop(repository, None)
        fetch = fetch or self._indexes.fetch(join(repository, "index.yaml"), catalog.metadata.namespace)
        patience = _LONGEST_WAIT / (1 + len(progress.failures)) ** 2
        if not await self._indexes.wait(fetch, Key(metadata.namespace, metadata.name), patience):
            progress.pending = {repository: fetch}
            self._memo["resolving"] = progress
            raise Postponed
        if fetch.index is None:
            raise _unreadable(repository, fetch.problem)
        return fetch.index


def _unreadable(repository: str, problem: str) -> Outcome:
    return Outcome("index-not-found", f"the index of {shown(repository)} cannot be read: {problem}")
