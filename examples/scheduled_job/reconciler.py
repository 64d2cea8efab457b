"""Starts each Job that is due, and removes old ones."""

import contextlib
from datetime import datetime

from trimtab.controller import Context, Reconciler, Requeue, Watch
from trimtab.kubeapi import AlreadyExists, ObjectMeta, find_condition
from trimtab.kubeapi.builtin.batch_v1 import Job

from .kinds import ScheduledJob
from .timetable import due_time, next_time

LABEL = "batch.example.com/scheduled-job"
SCHEDULED_AT = "batch.example.com/scheduled-at"


class ScheduledJobReconciler(Reconciler[ScheduledJob]):
    writes = (Watch(Job, selector=LABEL),)
    supports_dry_run = True

    async def reconcile(self, scheduled: ScheduledJob, ctx: Context) -> Requeue | None:
        spec, status, now = scheduled.spec, scheduled.status, ctx.now()
        jobs = sorted(await ctx.list(Job, owned=True), key=_scheduled_at)
        active = [job for job in jobs if not (_has(job, "Complete") or _has(job, "Failed"))]
        status.active = [job.metadata.name for job in active]
        status.last_schedule_time = max(
            filter(None, [status.last_schedule_time, *map(_scheduled_at, jobs)]), default=None
        )

        limits = {"Complete": spec.successful_jobs_history_limit, "Failed": spec.failed_jobs_history_limit}
        for ending, limit in limits.items():
            for old in [job for job in reversed(jobs) if _has(job, ending)][limit:]:
                await ctx.save_status()  # the Job may be the only record that its time has been served
                await ctx.delete(old)
        if spec.suspend:
            return None

        due = due_time(spec, status.last_schedule_time or scheduled.metadata.creation_timestamp or now, now)
        if due and not (active and spec.concurrency_policy == "Forbid"):
            if spec.concurrency_policy == "Replace":
                for job in active:
                    await ctx.delete(job)
                status.active = []
            job = job_for(scheduled, due)
            with contextlib.suppress(AlreadyExists):  # its name follows from its time, so it is made only once
                await ctx.create(job)
            status.active.append(job.metadata.name)
            status.last_schedule_time = due
        following = next_time(spec, now)
        return Requeue(after=following - now) if following else None


def job_for(scheduled: ScheduledJob, time: datetime) -> Job:
    template = scheduled.spec.job_template
    metadata = ObjectMeta(
        name=f"{scheduled.metadata.name}-{int(time.timestamp()) // 60}",
        labels=template.metadata.labels | {LABEL: scheduled.metadata.name},
        annotations=template.metadata.annotations | {SCHEDULED_AT: time.isoformat()},
    )
    return Job(metadata=metadata, spec=template.spec)


def _scheduled_at(job: Job) -> datetime:
    return datetime.fromisoformat(job.metadata.annotations[SCHEDULED_AT])


def _has(job: Job, ending: str) -> bool:
    condition = find_condition(job.status.conditions, ending)
    return condition is not None and condition.status == "True"
