"""When a dependency is ready, and how waiting for one shows in the Chart's annotations."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.chart import written_by_us
from trimtab.reconcilers.app_chart.kinds import App, Chart, HelmRelease, Neighbour
from trimtab.reconcilers.app_chart.notation import bare, format_time, parse_time

_UNVERSIONED_SOURCES = ("GitRepository", "Bucket")  # Flux ignores `version` for these
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+(-[-.0-9A-Za-z]+)?(\+[-.0-9A-Za-z]+)?", re.ASCII)


def dependency_names(app: App) -> list[str]:
    listed = (name.strip() for name in app.metadata.annotations.get(names.DEPENDS_ON, "").split(","))
    return [name for name in dict.fromkeys(listed) if name and name != app.metadata.name]


def is_app_ready(app: Neighbour) -> bool:
    return app.status.release.status == "deployed" and bare(app.status.version) == bare(app.spec.version)


def is_helm_release_ready(release: HelmRelease) -> bool:
    status = release.status
    if status.observed_generation != release.metadata.generation:
        return False
    if not any(condition.type == "Ready" and condition.status == "True" for condition in status.conditions):
        return False
    installed, chart = _installed_version(release), release.spec.chart.spec
    wanted = "" if chart.source_ref.kind in _UNVERSIONED_SOURCES else chart.version
    if not installed or not _EXACT_VERSION.fullmatch(wanted):
        return bool(installed)
    return bare(wanted) == bare(installed if "+" in wanted else installed.partition("+")[0])


def _installed_version(release: HelmRelease) -> str:
    if release.api_version.endswith("/v2beta1"):
        return release.status.last_applied_revision
    latest = max(release.status.history, key=lambda snapshot: snapshot.version, default=None)
    return latest.chart_version if latest and latest.status == "deployed" else ""


class Pause(NamedTuple):
    annotations: dict[str, str | None]  # None removes one; a key that is left out is treated as any other
    retry_after: timedelta | None = None
    gives_up: bool = False  # true only for the pass that ends the wait


def plan_pause(app: App, chart: Chart | None, unready: Sequence[str], now: datetime, timeout: timedelta) -> Pause:
    stored = chart.metadata.annotations if chart else {}
    is_paused, has_reason = stored.get(names.CHART_PAUSED) == "true", bool(stored.get(names.PAUSE_REASON))
    wish = app.metadata.annotations.get(names.CHART_PAUSED)
    cleared: dict[str, str | None] = {names.PAUSE_REASON: None, names.PAUSE_TIME: None}
    if wish == "true" or (
        chart and is_paused and not has_reason and names.CHART_PAUSED not in written_by_us(chart, "annotations")
    ):
        return Pause(cleared | {names.CHART_PAUSED: "true"})
    lifted = cleared | ({names.CHART_PAUSED: wish} if is_paused else {})
    if not unready:
        return Pause(lifted)
    since_text = stored.get(names.PAUSE_TIME, "")
    if (since := parse_time(since_text)) is None:
        since, since_text = now, format_time(now)
    if now - since > timeout:
        return Pause(lifted | {names.PAUSE_TIME: since_text}, gives_up=is_paused or has_reason)
    reason = f"Waiting for dependencies: {', '.join(unready)}"
    waiting: dict[str, str | None] = {
        names.CHART_PAUSED: "true",
        names.PAUSE_REASON: reason,
        names.PAUSE_TIME: since_text,
    }
    # Times have whole seconds, and the wait ends only once the timeout is exceeded.
    return Pause(waiting, timeout - (now - since) + timedelta(seconds=1))


def lift_dependency_pause(chart: Chart) -> None:
    """chart-operator skips a paused Chart, and so would never uninstall it."""
    annotations = chart.metadata.annotations
    if annotations.get(names.PAUSE_REASON):
        del annotations[names.PAUSE_REASON]
        annotations.pop(names.CHART_PAUSED, None)
