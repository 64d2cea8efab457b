"""The ways in which a pass ends early, and the App's status for each way that it ends."""

from datetime import timedelta

from trimtab.reconcilers.app_chart.kinds import AppStatus, Chart, Release
from trimtab.reconcilers.app_chart.urls import hide_credentials

CORDONED = "cordoned"


class Outcome(Exception):
    """Ends the pass and becomes the App's status. The message must be the same on every pass with the same inputs."""

    def __init__(self, status: str, message: str, *, retry_after: timedelta | None = None) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status
        self.message = message
        self.retry_after = retry_after

    @property
    def reason(self) -> str:
        return self.status.title().replace("-", "")

    def as_status(self) -> AppStatus:
        return AppStatus(app_version="", version="", release=Release(status=self.status, reason=self.message or None))


class CheckFailed(Outcome):
    def __init__(self, message: str) -> None:
        super().__init__("resource-not-found", message)


class Postponed(Exception):
    """Ends the pass with the status as it is, to free the worker while a slow server or merge takes its time."""

    def __init__(self, *, retry_after: timedelta | None = None) -> None:
        super().__init__()
        self.retry_after = retry_after


def status_from(chart: Chart) -> AppStatus:
    status = chart.status
    release = Release(
        status=status.release.status,
        reason=hide_credentials(status.reason, chart.spec.tarball_url) or None,  # a failed pull quotes the URL
        last_deployed=status.release.last_deployed or None,
    )
    return AppStatus(app_version=status.app_version, version=status.version, release=release)
