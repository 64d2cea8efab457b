"""When Jobs are due. These are pure functions."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from .kinds import ScheduledJobSpec


def next_time(spec: ScheduledJobSpec, now: datetime) -> datetime | None:
    """Raises CronSimError for a schedule that is none."""
    found = next(CronSim(str(spec.schedule), now.astimezone(ZoneInfo(spec.time_zone))), None)
    return found and found.astimezone(UTC)


def due_time(spec: ScheduledJobSpec, last: datetime, now: datetime) -> datetime | None:
    """The latest time since `last`, unless it is too long ago. Earlier ones that were missed are not made up for."""
    just_after = (now + timedelta(seconds=1)).astimezone(ZoneInfo(spec.time_zone))
    latest = next(CronSim(str(spec.schedule), just_after, reverse=True), None)
    if latest is None or (latest := latest.astimezone(UTC)) <= last:
        return None
    deadline = spec.starting_deadline_seconds
    return latest if deadline is None or (now - latest).total_seconds() <= deadline else None
