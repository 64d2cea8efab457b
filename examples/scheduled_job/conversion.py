"""Between the two versions. The runtime keeps what one of them cannot hold: the time zone, or the spelling `@daily`."""

from typing import Any

from trimtab.controller import Conversion

from .kinds import CommonSpec, Schedule, ScheduledJob, ScheduledJobSpec, ScheduledJobSpecV1, ScheduledJobV1

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class ScheduledJobV1Conversion(Conversion[ScheduledJobV1, ScheduledJob]):
    def up(self, old: ScheduledJobV1) -> ScheduledJob:
        # It must not raise for a bad schedule: the webhook refuses that afterwards, with a better message.
        words = _MACROS.get(old.spec.schedule, old.spec.schedule).split(maxsplit=4)
        minute, hour, day_of_month, month, day_of_week = [*words, *[""] * (5 - len(words))]
        schedule = Schedule(minute=minute, hour=hour, day_of_month=day_of_month, month=month, day_of_week=day_of_week)
        return ScheduledJob(spec=ScheduledJobSpec(schedule=schedule, **_common(old.spec)), status=old.status)

    def down(self, new: ScheduledJob) -> ScheduledJobV1:
        spec = ScheduledJobSpecV1(schedule=str(new.spec.schedule).strip(), **_common(new.spec))
        return ScheduledJobV1(spec=spec, status=new.status)


def _common(spec: CommonSpec) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in CommonSpec.__struct_fields__}
