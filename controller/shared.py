"""What the parts of one manager have in common."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from anyio.abc import TaskGroup

from trimtab.controller.observe.events import EventRecorder
from trimtab.controller.observe.history import History, RunRecord
from trimtab.controller.scheduling.clock import Clock
from trimtab.controller.scheduling.pacing import Pacer
from trimtab.informers.cache import Cache
from trimtab.kubeapi.chain import Link
from trimtab.metrics.collectors import Metrics


@dataclass
class Shared:
    cache: Cache
    metrics: Metrics
    events: EventRecorder | None
    tasks: TaskGroup  # for the informers, which outlast every part
    clock: Clock
    pacer: Pacer
    history: History
    remote_links: list[Link]  # what requests to other clusters pass too
    dry_run: bool
    leading: asyncio.Event = field(default_factory=asyncio.Event)
    observers: list[Callable[[RunRecord, Exception | None], None]] = field(default_factory=list)
