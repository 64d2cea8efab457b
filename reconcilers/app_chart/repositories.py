"""Which of a Catalog's repositories to try, and the tarball that one of them gives."""

import contextlib
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart
from trimtab.reconcilers.app_chart.limits import MAX_URL
from trimtab.reconcilers.app_chart.notation import bare, format_time, parse_time
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.urls import is_url, join, scheme_of, shown


class Tarball(NamedTuple):
    repository: str
    url: str
    version: str


class Rotation(NamedTuple):
    order: list[str]
    has_choice: bool = False
    switched_at: str | None = None
    retry_after: timedelta | None = None

    def annotations(self, tarball: Tarball) -> dict[str, str | None]:
        """For the Chart. None removes one."""
        return {
            names.REPOSITORY: tarball.repository if self.has_choice else None,
            names.REPOSITORY_SWITCH_TIME: self.switched_at,
        }


def listed_in(catalog: Catalog) -> list[str]:
    return list(dict.fromkeys(entry.url for entry in catalog.spec.repositories)) or [catalog.spec.storage.url]


def plan_rotation(catalog: Catalog, chart: Chart | None, now: datetime, interval: timedelta) -> Rotation:
    listed = listed_in(catalog)
    if len(listed) == 1:
        return Rotation(listed)
    current = _current(listed, chart) if chart else None
    start, switched_at, retry_after = current or 0, None, None
    if chart and chart.status.release.status == "chart-pull-failed":
        switched_at = chart.metadata.annotations.get(names.REPOSITORY_SWITCH_TIME, "")
        last = parse_time(switched_at)
        if last is None or now - last >= interval:
            start = 0 if current is None else current + 1
            last, switched_at = now, format_time(now)
        retry_after = interval - (now - last)
    order = listed[start:] + listed[:start]
    return Rotation(order[:1] if _is_internal(catalog) else order, True, switched_at, retry_after)


def _current(listed: list[str], chart: Chart) -> int | None:
    if (recorded := chart.metadata.annotations.get(names.REPOSITORY)) and recorded in listed:
        return listed.index(recorded)
    prefixes = [url.rstrip("/") + "/" for url in listed]
    matches = [prefix for prefix in prefixes if chart.spec.tarball_url.startswith(prefix)]
    return prefixes.index(max(matches, key=len)) if matches else None


def _is_internal(catalog: Catalog) -> bool:
    return catalog.metadata.labels.get(names.CATALOG_VISIBILITY) == "internal"


def has_index(repository: str, catalog: Catalog) -> bool:
    return scheme_of(repository) != "oci" and not _is_internal(catalog)


def tarball_without_index(repository: str, app: App, catalog: Catalog) -> Tarball:
    name, version = app.spec.name, bare(app.spec.version)
    if not is_url(repository):
        problem = f"its repository '{shown(repository)}' is not a URL"
    elif not (name and version):
        problem = "the App needs both spec.name and spec.version"
    else:
        tag = version.replace("+", "_")  # a tag cannot hold a `+`, so Helm pushes it so
        file = f"{name}:{tag}" if scheme_of(repository) == "oci" else f"{name}-{version}.tgz"
        return Tarball(repository, join(repository, f"./{file}"), version)
    raise Outcome("unknown-error", f"Catalog {catalog.metadata.name} gives no tarball: {problem}")


def tarball_from_index(repository: str, app: App, index: Mapping[str, Mapping[str, str]]) -> Tarball:
    name, where = app.spec.name, f"the index of {shown(repository)}"
    if not index:
        raise Outcome("catalog-empty", f"{where} has no entries")
    if name not in index:
        raise Outcome("app-not-found", f"{where} has no app {name}: check spec.name")
    for version in (app.spec.version, bare(app.spec.version)):
        if 0 < len(url := index[name].get(version, "")) <= MAX_URL:
            with contextlib.suppress(ValueError):  # a malformed entry is skipped
                return Tarball(repository, url if is_url(url) else join(repository, url), version)
    raise Outcome("app-version-not-found", f"{where} has no URL for {name} {version}: check spec.version")
