"""Whether this process may write. There is no fencing at the server, so it is asked just before each write leaves."""

import math
import time

from trimtab.kubeapi.chain import Link, Request


class LeadershipLost(Exception):
    """This process may no longer write. It must exit, and start again as a standby."""


class Leadership(Link):
    def __init__(self) -> None:
        self.deadline = -math.inf  # by time.monotonic

    def is_held(self) -> bool:
        return time.monotonic() < self.deadline

    def give_up(self) -> None:
        self.deadline = -math.inf

    def leaving(self, request: Request) -> None:
        if not self.is_held():
            raise LeadershipLost("this process does not hold the Lease, so it may not write")
