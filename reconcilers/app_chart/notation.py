"""How times and versions are spelt in annotations and specs."""

import re
from datetime import UTC, datetime

# `fromisoformat` alone also takes dates, week numbers and times with no zone.
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)", re.ASCII)


def parse_time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text.upper()) if _RFC_3339.fullmatch(text.upper()) else None
    except ValueError:
        return None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def bare(version: str) -> str:
    return version.removeprefix("v")
