"""Rate limiters. They only compute delays: the caller brings the clock and does the waiting."""

FIRST_RETRY = 0.005
MAX_RETRY = 1000.0


def exponential(failures: int, cap: float = MAX_RETRY) -> float:
    """The delay after so many failures in a row: 5 ms, doubling."""
    return min(cap, FIRST_RETRY * 2.0 ** min(failures - 1, 64))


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

    def reserve(self, now: float) -> float:
        """Take a token, on credit if need be, and return how long to wait for it."""
        self._tokens = self._refill(now) - 1
        return max(0, -self._tokens / self._rate)

    def is_full(self, now: float) -> bool:
        return self._refill(now) >= self._burst

    def _refill(self, now: float) -> float:
        if self._updated is not None:
            self._tokens = min(self._burst, self._tokens + (now - self._updated) * self._rate)
        self._updated = now
        return self._tokens
