"""Rate limiters. They only compute delays: the caller brings the clock and does the waiting."""

import math
from dataclasses import dataclass
from datetime import timedelta

from trimtab.controller.outcomes import seconds
from trimtab.kubeapi.errors import ConfigError


@dataclass(frozen=True, kw_only=True)
class Backoff:
    """Delays that double from `first`, by default 5 ms, up to `limit`, by default 1000 s. Numbers are seconds."""

    first: float | timedelta = 0.005
    limit: float | timedelta = 1000

    def __post_init__(self) -> None:
        if not 0 < seconds(self.first) <= seconds(self.limit):
            raise ConfigError(f"{self}: make `first` above zero, and no longer than `limit`")

    def delay(self, failures: int) -> float:
        """The seconds to wait after so many failures in a row."""
        return min(seconds(self.limit), seconds(self.first) * 2.0 ** min(failures - 1, 64))


class TokenBucket:
    __slots__ = ("_burst", "_rate", "_tokens", "_updated")

    def __init__(self, *, rate: float, burst: int) -> None:
        self._rate, self._burst = rate, burst
        self._tokens = float(burst)
        self._updated: float | None = None

    def allow(self, now: float) -> bool:
        """Take a token if there is one."""
        if self._refill(now) < 1:
            return False
        self._tokens -= 1
        return True

    def reserve(self, now: float, longest: float = math.inf) -> float:
        """Take a token, on credit if need be, and return how long to wait for it. No debt grows past `longest`."""
        self._tokens = max(self._refill(now) - 1, -longest * self._rate)
        return max(0, -self._tokens / self._rate)

    def is_full(self, now: float) -> bool:
        return self._refill(now) >= self._burst

    def _refill(self, now: float) -> float:
        if self._updated is not None:
            self._tokens = min(self._burst, self._tokens + (now - self._updated) * self._rate)
        self._updated = now
        return self._tokens
