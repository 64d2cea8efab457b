"""The kind in its two versions. `v1` has the schedule as text; `v2` has it in fields, with a time zone."""

from datetime import datetime
from typing import Annotated, Literal

from trimtab.kubeapi import Column, Condition, Meta, Model, Resource, Rule, field, resource
from trimtab.kubeapi.builtin.batch_v1 import JobTemplateSpec

Count = Annotated[int, Meta(ge=0)]
CronField = Annotated[str, Meta(max_length=200)]

_NAME_FITS = Rule("size(self.metadata.name) <= 52", "the name must be at most 52 characters, to fit into a Job's")


class CommonSpec(Model):
    job_template: JobTemplateSpec
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    """What to do when a Job is due while an earlier one still runs."""
    suspend: bool = False
    starting_deadline_seconds: Count | None = None
    """A Job that would start later than this after its time is skipped."""
    successful_jobs_history_limit: Count = 3
    failed_jobs_history_limit: Count = 1


class Schedule(Model):
    """Each field is in cron's syntax."""

    minute: CronField = "*"
    hour: CronField = "*"
    day_of_month: CronField = "*"
    month: CronField = "*"
    day_of_week: CronField = "*"

    def __str__(self) -> str:
        return " ".join((self.minute, self.hour, self.day_of_month, self.month, self.day_of_week))


class ScheduledJobSpec(CommonSpec):
    schedule: Schedule
    time_zone: str = "UTC"
    """A name from the time zone database, such as Europe/Lisbon."""


class ScheduledJobSpecV1(CommonSpec):
    schedule: Annotated[str, Meta(min_length=1, max_length=200)]
    """In cron's syntax, such as `*/5 * * * *` or `@daily`."""


class ScheduledJobStatus(Model):
    active: list[str] = []
    """The names of the Jobs that have not finished."""
    last_schedule_time: datetime | None = None
    observed_generation: int | None = None
    conditions: list[Condition] = []


@resource(
    "batch.example.com/v2",
    storage=True,
    rules=[_NAME_FITS],
    columns=[Column("Suspend", ".spec.suspend", "boolean"), Column("Last", ".status.lastScheduleTime", "date")],
)
class ScheduledJob(Resource):
    """Runs a Job on a schedule."""

    spec: ScheduledJobSpec
    status: ScheduledJobStatus = field(default_factory=ScheduledJobStatus)


@resource("batch.example.com/v1", kind="ScheduledJob", rules=[_NAME_FITS], deprecated="use batch.example.com/v2")
class ScheduledJobV1(Resource):
    """Runs a Job on a schedule."""

    spec: ScheduledJobSpecV1
    status: ScheduledJobStatus = field(default_factory=ScheduledJobStatus)
