from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from examples import scheduled_job
from examples.scheduled_job import ScheduledJobReconciler, ScheduledJobV1Conversion, ScheduledJobWebhook
from examples.scheduled_job.kinds import Schedule, ScheduledJob, ScheduledJobSpec, ScheduledJobV1
from examples.scheduled_job.timetable import due_time, next_time
from trimtab.kubeapi import Invalid
from trimtab.kubeapi.builtin.batch_v1 import Job, JobTemplateSpec

OPERATOR = (ScheduledJobReconciler, ScheduledJobWebhook, ScheduledJobV1Conversion)
HOUR = timedelta(hours=1)


def hourly(version="v2", **spec):
    template = {"spec": {"template": {"spec": {"containers": [{"name": "work", "image": "work"}]}}}}
    minute = str((datetime.now(UTC).minute + 30) % 60)  # so that none falls due by the real clock
    spec = {"schedule": {"minute": minute}, "jobTemplate": template, **spec}
    return {
        "apiVersion": f"batch.example.com/{version}",
        "kind": "ScheduledJob",
        "metadata": {"name": "s"},
        "spec": spec,
    }


def at(text):
    return datetime.fromisoformat(f"2026-{text}Z")


@pytest.mark.parametrize(
    ("options", "now", "due", "following"),
    [
        ({}, "03-01T06:29", None, "03-01T06:30"),
        ({}, "03-01T06:30", "03-01T06:30", "03-02T06:30"),
        ({}, "03-09T07:00", "03-09T06:30", "03-10T06:30"),
        ({"starting_deadline_seconds": 60}, "03-01T06:32", None, "03-02T06:30"),
        ({"time_zone": "Europe/Lisbon"}, "03-28T07:00", "03-28T06:30", "03-29T05:30"),
    ],
)
def test_timetable(options, now, due, following):
    spec = ScheduledJobSpec(schedule=Schedule(minute="30", hour="6"), job_template=JobTemplateSpec(), **options)
    assert due_time(spec, at("03-01T00:00"), at(now)) == (due and at(due))
    assert next_time(spec, at(now)) == at(following)


@pytest.mark.parametrize(("policy", "left"), [("Allow", [0, 1, 2]), ("Forbid", [0]), ("Replace", [2])])
async def test_the_concurrency_policy(kube, policy, left):
    await kube.start(*OPERATOR, rbac=True)
    await kube.client.create(hourly(concurrencyPolicy=policy))
    await kube.advance(HOUR)
    (first,) = await kube.client.list(Job)
    await kube.advance(2 * HOUR)
    names = [job.metadata.name for job in await kube.client.list(Job)]
    assert names == [f"s-{int(first.metadata.name[2:]) + 60 * hours}" for hours in left]
    assert (await kube.client.get(ScheduledJob, "s")).status.active == names


async def test_finished_jobs_are_kept_up_to_the_limit_and_none_starts_while_suspended(kube):
    await kube.start(*OPERATOR, rbac=True)
    made = await kube.client.create(hourly(successfulJobsHistoryLimit=1))
    await kube.advance(3 * HOUR)
    jobs = [await kube.make_ready(job) for job in await kube.client.list(Job)]
    await kube.client.patch(made, {"spec": {"suspend": True}})
    await kube.advance(3 * HOUR)
    assert (len(jobs), [job.metadata.name for job in await kube.client.list(Job)]) == (3, [jobs[-1].metadata.name])


async def test_both_versions_are_defaulted_and_validated_and_lose_nothing(kube):
    await kube.start(*OPERATOR, rbac=True)
    await kube.apply(Path(scheduled_job.__file__).parent / "examples")
    tidy = await kube.client.get(ScheduledJob, "tidy")
    assert (str(tidy.spec.schedule), tidy.spec.job_template.spec.template.spec.restart_policy) == (
        "0 0 * * *",
        "OnFailure",
    )
    assert (await kube.client.get(ScheduledJobV1, "tidy")).spec.schedule == "@daily"

    await kube.client.patch(await kube.client.get(ScheduledJobV1, "report"), {"spec": {"schedule": "0 7 * * *"}})
    report = await kube.client.get(ScheduledJob, "report")
    assert (report.spec.schedule.hour, report.spec.time_zone) == ("7", "Europe/Lisbon")

    for bad, field in [
        (hourly(schedule={"minute": "61"}), "spec.schedule"),
        (hourly("v1", schedule="every day"), "spec.schedule"),
        (hourly(timeZone="../Mars"), "spec.timeZone"),
    ]:
        with pytest.raises(Invalid, match=field):
            await kube.client.create(bad)
