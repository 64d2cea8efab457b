"""`Context`, a reconciler's way to the cluster during one run."""

from datetime import datetime
from typing import Any, Literal

from structlog.typing import FilteringBoundLogger

from trimtab.controller.cluster import Cluster, Surroundings
from trimtab.controller.run.run import Run
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Object


class Context(Cluster):
    """One run's access to the cluster. What is read through it wakes the reconciled object when it changes."""

    def __init__(self, run: Run, surroundings: Surroundings, obj: Object) -> None:
        super().__init__(run, surroundings)
        self._obj = obj

    @property
    def dry_run(self) -> bool:
        """True under `--dry-run`. The cluster stores no write then, and the reconciler must skip its other effects."""
        return self._surroundings.shared.dry_run

    @property
    def failures(self) -> int:
        """How many runs for this object have failed in a row before this one. A restart begins at 0."""
        return self._run.failures

    @property
    def log(self) -> FilteringBoundLogger:
        """A structlog logger, bound to the controller, the object and the run."""
        return self._run.log

    @property
    def memo(self) -> dict[str, Any]:
        """Kept in memory between this object's runs, and dropped with it. A restart loses it, so it is only a cache."""
        state = self._run.state
        if state.memo is None:
            state.memo = {}
        return state.memo

    def now(self) -> datetime:
        """In UTC and whole seconds, as Kubernetes stores times."""
        return self._surroundings.shared.clock.now().replace(microsecond=0)

    def event(
        self, reason: str, message: str, *, type: Literal["Normal", "Warning"] = "Normal", on: Object | None = None
    ) -> None:
        """Emit an Event in the background, on the reconciled object or another. Repeats are counted, floods dropped."""
        self._run.require_live()
        if events := self._surroundings.events:
            subject, access = self._subject(on), self._watches.access
            if not access.allows_event(subject.namespace):
                access.require_within_limit(subject.namespace, "send an Event")
                raise ConfigError(
                    f"{access.owner} has not declared that it may send an Event in {subject.namespace or 'default'}: "
                    'add Grant(Event, ["create", "patch"], namespace=…) to its writes'
                )
            events.record(self._run.record.controller, subject, type, reason, message)

    async def save_status(self, obj: Object | None = None) -> bool:
        """Save the reconciled object's status now, or another object's. False if it had not changed.

        Another object's needs `Grant(Kind, ["patch"], subresource="status")`.
        """
        self._run.require_live()
        if obj is not None:
            await self._require(obj, "patch", subresource="status")
        return await self.api.update_status(self._obj if obj is None else obj)

    def cluster(self, kubeconfig: bytes, *, context: str | None = None) -> Cluster:
        """Another cluster, for the reconciler's `remote_kinds`. Its cache lives while some object's last run used it.

        The kubeconfig is not trusted: this raises ConfigError unless it has an https server and inline credentials.
        """
        return Cluster(
            self._run, self._surroundings, self._surroundings.remotes.connect(self._run, kubeconfig, context)
        )
