"""The Pod-cache controller with a ticker, which keeps the longest gap between two ticks in BENCHMARK_PAUSE_FILE.

A gap includes the tick itself, so it overstates a pause by at most that much.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.subjects import pod_cache

TICK = 0.01


def publish(file: Path, seconds: float) -> None:
    draft = file.with_suffix(".new")
    draft.write_text(repr(seconds))
    draft.replace(file)  # so that the harness never reads half of it


async def keep_longest_gap(file: Path) -> None:
    longest, last = 0.0, time.monotonic()
    while True:
        await asyncio.sleep(TICK)
        now = time.monotonic()
        if now - last > longest:
            longest = now - last
            publish(file, longest)
        last = now


class PauseMeter(pod_cache.PodReader):
    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            ticker = group.create_task(keep_longest_gap(Path(os.environ["BENCHMARK_PAUSE_FILE"])))
            yield
            ticker.cancel()
