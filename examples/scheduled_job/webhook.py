"""What the schema cannot say. It sees writes in either version, converted to this one."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSimError

from trimtab.controller import Admission, Denied, Webhook

from .kinds import ScheduledJob
from .timetable import next_time


class ScheduledJobWebhook(Webhook[ScheduledJob]):
    async def default(self, scheduled: ScheduledJob, request: Admission[ScheduledJob]) -> None:
        pod = scheduled.spec.job_template.spec.template.spec
        if pod.restart_policy is None:  # a Pod's own default, Always, is not allowed in a Job
            pod.restart_policy = "OnFailure"

    async def validate(self, scheduled: ScheduledJob, request: Admission[ScheduledJob]) -> None:
        spec = scheduled.spec
        try:
            ZoneInfo(spec.time_zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise Denied("spec.timeZone", "is no time zone: use a name such as Europe/Lisbon") from None
        if len(str(spec.schedule).split()) != 5:
            raise Denied("spec.schedule", "needs five fields: minute, hour, day of month, month and day of week")
        try:
            if next_time(spec, datetime.now(UTC)) is None:
                request.warn("this schedule never comes round")
        except CronSimError as error:
            raise Denied("spec.schedule", str(error)) from None
        if not spec.job_template.spec.template.spec.containers:
            raise Denied("spec.jobTemplate.spec.template.spec.containers", "needs at least one container")
