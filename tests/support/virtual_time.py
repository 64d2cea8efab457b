"""A work queue on a clock that tests move."""

from dataclasses import dataclass

from trimtab.controller.scheduling.workqueue import WorkQueue
from trimtab.metrics.collectors import Metrics, QueueMetrics


@dataclass
class Timer:
    due: float
    callback: object
    cancelled: bool = False

    def cancel(self):
        self.cancelled = True


class VirtualClock:
    def __init__(self):
        self.now = 0
        self.timers = []

    def time(self):
        return self.now

    def call_later(self, delay, callback):
        self.timers.append(Timer(self.now + delay, callback))
        return self.timers[-1]

    def advance(self, seconds):
        self.now += seconds
        for timer in sorted(self.timers, key=lambda timer: timer.due):
            if timer.due <= self.now and not timer.cancelled:
                timer.callback()
        self.timers = [timer for timer in self.timers if timer.due > self.now and not timer.cancelled]


# A key here is a string, and its first letter is its namespace.
def new_queue():
    clock, metrics = VirtualClock(), Metrics()
    return WorkQueue(clock, QueueMetrics(metrics, "q")), clock, metrics


def drain(queue):
    keys = []
    while len(queue):
        keys.append(queue.get_nowait())
        queue.done(keys[-1])
    return keys
