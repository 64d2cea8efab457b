"""Durations as Go's flags and Kubernetes manifests spell them."""

import re

import durationpy

_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_GO_UNITS_ONLY = re.compile(rf"({_NUMBER}(ns|us|µs|ms|s|m|h)){{1,8}}", re.ASCII)  # to durationpy, 5mm is five months


def parse_duration(text: str) -> float:
    """Seconds, from `90s`, `1h30m`, `500ms` or a bare number of seconds. Raises ValueError."""
    text = text.strip()
    spelt = text + "s" if re.fullmatch(_NUMBER, text) else text
    if not _GO_UNITS_ONLY.fullmatch(spelt):
        raise ValueError(f"{text[:80]!r} is not a duration: write one such as 30s, 5m or 1h30m")
    return durationpy.from_str(spelt).total_seconds()
