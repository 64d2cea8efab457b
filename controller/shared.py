"""What the parts of one manager have in common."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from anyio.abc import TaskGroup

from trimtab.controller.observe.events import EventRecorder
from trimtab.controller.observe.history import History, RunRecord
from trimtab.controller.scheduling.clock import Clock
from trimtab.controller.scheduling.pacing import Pacer
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.kubeapi.chain import Link
from trimtab.metrics.collectors import Metrics

if TYPE_CHECKING:
    from trimtab.controller.observe.spans import Tracer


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
    tracer: "Tracer | None"
    leading: asyncio.Event = field(default_factory=asyncio.Event)
    observers: list[Callable[[RunRecord, Exception | None], None]] = field(default_factory=list)
    converted_kinds: set[tuple[str, str]] = field(default_factory=set)  # by this process, as group and kind

    def readiness_awaits(self, informer: Informer) -> bool:
        """Not if its list needs our conversion webhook, to which the Service sends no calls before we are ready."""
        is_forbidden = informer.health.is_forbidden and informer.health.is_failing
        return (informer.spec.group, informer.spec.kind) not in self.converted_kinds or is_forbidden
