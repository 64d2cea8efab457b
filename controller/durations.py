"""Durations as Go's flags and Kubernetes manifests spell them."""

import re

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_PART = re.compile(rf"({_NUMBER})(ms|s|m|h)", re.ASCII)


def parse_duration(text: str) -> float:
    """Seconds, from `90s`, `1h30m`, `500ms` or a bare number of seconds. Raises ValueError."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text, re.ASCII):
        return float(text)
    if not 0 < len(text) < 80 or _PART.sub("", text):
        raise ValueError(f"{text[:80]!r} is not a duration: write one such as 30s, 5m or 1h30m")
    return sum(float(amount) * _UNITS[unit] for amount, unit in _PART.findall(text))
