"""The ways in which a pass ends early, and the App's status for each way that it ends."""

from datetime import timedelta

from trimtab.reconcilers.app_chart.kinds import AppStatus, ChartStatus, Release
from trimtab.reconcilers.app_chart.urls import hide_passwords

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
    """Ends the pass with the status as it is, to free the worker while a slow server takes its time."""

    def __init__(self, *, retry_after: timedelta | None = None) -> None:
        super().__init__()
        self.retry_after = retry_after


def status_from(chart: ChartStatus) -> AppStatus:
    release = Release(
        status=chart.release.status,
        reason=hide_passwords(chart.reason) or None,  # a failed pull quotes the tarball's URL
        last_deployed=chart.release.last_deployed or None,
    )
    return AppStatus(app_version=chart.app_version, version=chart.version, release=release)
