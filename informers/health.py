"""How a watch is doing, and the one answer to whether its cache may be read."""

import time
from dataclasses import dataclass, field
from enum import Enum


class State(Enum):
    SYNCING = "syncing"
    SYNCED = "synced"
    ABSENT = "absent"  # the kind is not served
    FAILED = "failed"  # never synced, or forbidden or unreadable since


@dataclass(slots=True)
class Health:
    state: State = State.SYNCING
    problem: str = ""
    failures: int = 0  # in a row
    is_forbidden: bool = False  # as of the last failure
    needs_check: bool = False  # the cache has to be compared with the server before anyone acts on it
    errors: int = 0
    lists: int = 0
    heard_at: float = field(default_factory=time.time)

    @property
    def is_failing(self) -> bool:
        """One failure is routine, as when a server restarts behind its load balancer."""
        return self.state is State.FAILED or self.failures > 1

    @property
    def is_readable(self) -> bool:
        return self.state is State.SYNCED and self.failures <= 1 and not self.needs_check

    @property
    def is_absent(self) -> bool:
        return self.state is State.ABSENT and self.failures <= 1 and not self.needs_check
