"""Names the reconcile that blocks the event loop. Only another thread can see that while it happens."""

import asyncio
import sys
import threading
import time
import traceback

import anyio
from prometheus_client import Counter

from trimtab.controller.parts import Part
from trimtab.controller.scheduling.pacing import Pacer
from trimtab.controller.scheduling.workers import Job
from trimtab.kubeapi.log import Log

TICK = 0.2
THRESHOLD = 0.5


class Watchdog(Part):
    name = "watchdog"

    def __init__(self, pacer: Pacer, blocked_seconds: Counter) -> None:
        self._pacer = pacer
        self._blocked_seconds = blocked_seconds
        self._due = time.monotonic()  # when the loop should next show a sign of life
        self._culprit: tuple[float, str] = (0, "")

    async def run(self) -> None:
        stop = threading.Event()
        arguments = (asyncio.get_running_loop(), threading.get_ident(), stop)
        self._due = time.monotonic() + TICK
        threading.Thread(target=self._watch, args=arguments, name="trimtab-watchdog", daemon=True).start()
        try:
            while True:
                self._due = due = time.monotonic() + TICK
                await anyio.sleep(TICK)
                if (late := time.monotonic() - due) > THRESHOLD:
                    self._blocked_seconds.labels(self._culprit[1] if self._culprit[0] == due else "").inc(late)
        finally:
            stop.set()

    def _watch(self, loop: asyncio.AbstractEventLoop, loop_thread: int, stop: threading.Event) -> None:
        while not stop.wait(TICK / 2):
            due = self._due
            if time.monotonic() - due < THRESHOLD or self._culprit[0] == due:
                continue
            task, frame = asyncio.current_task(loop), sys._current_frames().get(loop_thread)
            if task is None or frame is None:
                continue  # the whole process was stopped or starved, and no code is to blame
            job = self._pacer.stepping
            run = job.record if isinstance(job, Job) else None
            self._culprit = (due, run.controller if run else "")
            Log().warning(
                "The event loop is blocked; move the slow call to a thread",
                **(run.log_fields if run else {"task": task.get_name()}),
                at=[f"{entry.filename}:{entry.lineno} in {entry.name}" for entry in traceback.extract_stack(frame, 5)],
            )
