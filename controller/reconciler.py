"""`Reconciler`, the class that an author derives from."""

import contextlib
import inspect
import sys
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from typing import Any, Generic

from trimtab.controller.context import Context
from trimtab.controller.declarations import Declaration, Watch
from trimtab.controller.outcomes import Blocked, Requeue
from trimtab.controller.scheduling.limiters import Backoff
from trimtab.controller.subclasses import default_name, parameters_of
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import ConfigError, DecodeError
from trimtab.kubeapi.resources import Key, Object, ObjectT, Unstructured
from trimtab.kubeapi.selectors import SelectorLike


class _ByModel(str):
    """Compared by identity, to tell the default from a `Ready` that was asked for."""


BY_MODEL: str = _ByModel("Ready")


class Reconciler(ABC, Generic[ObjectT]):
    """Reconciles the kind that it is given as its parameter. What depends on settings can be set in `__init__`."""

    name: str
    """The field manager and the metrics label: keep it stable. `WidgetReconciler` has `widget` by default."""
    reads: Sequence[Declaration] = ()
    """The kinds that it reads beside its own, as models, `Watch` or `Grant` entries. They decide watches and RBAC."""
    writes: Sequence[Declaration] = ()
    """The same for the kinds that it creates, changes or deletes. It may read these too."""
    remote_kinds: Sequence[Declaration] = ()
    """The kinds that it reads and writes through `ctx.cluster`."""
    watch: Watch | None = None
    """Options for the watch on its own kind. `Watch(Kind, verbs=())` gives up the right to patch it."""
    selector: SelectorLike | None = None
    """Reconcile only the objects with these labels. To read others of its own kind, it then needs `reads`."""
    concurrency: int = 16
    """How many objects it reconciles at once."""
    timeout: float | timedelta = 120
    """After this many seconds a run is cancelled, and counts as failed."""
    failure_backoff: Backoff = Backoff()
    """The delays after a run that raises: by default 5 ms, doubling to 1000 s. After an outage, 30 s at most."""
    supports_dry_run: bool = False
    """Set it once `reconcile` and `lifespan` change nothing outside the cluster while `ctx.dry_run` is true."""
    finalizer: str | None = None
    """Such as `example.com/dns`. It is added before the first run, and a deletion then waits for `finalize`."""
    obsolete_finalizers: Sequence[str] = ()
    """Earlier names of the finalizer, which are replaced by it."""
    obsolete_field_managers: Sequence[str] = ()
    """A predecessor's field managers, such as `kopf`. Their fields in a child become ours when it is applied."""
    ready_condition: str | None = BY_MODEL
    """The condition that shows how the last run went. By default `Ready`, for a kind of the operator's own whose
    status has `conditions: list[Condition]`. `None` keeps none."""
    emits_events: bool = True
    """If false, it needs no permission for Events, and none are sent."""
    settings: Any = None
    """Annotate this with a Model, and it is filled from `--config` and `--set`."""

    _enqueue: Callable[[Key], None] | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls) and not any(vars(base).get("_is_named") for base in cls.__mro__):
            cls.name = default_name(cls, "Reconciler")
        else:
            cls._is_named = True  # type: ignore[attr-defined]

    def __init__(self, settings: Any = None) -> None:
        if type(self).settings is not None:
            raise ConfigError(f"{type(self).__name__}: `settings` is only an annotation; put the defaults in its model")
        if settings is not None:
            self.settings = settings
        elif model := settings_model(type(self)):
            self.settings = model()

    @abstractmethod
    async def reconcile(self, obj: ObjectT, ctx: Context, /) -> Requeue | None:
        """Bring the world in line with the object. Edits to its status are saved afterwards, even on an exception."""

    async def finalize(self, obj: ObjectT, ctx: Context, /) -> Requeue | None:
        """Clean up after an object that is being deleted. Returning None removes the finalizer."""
        return None

    async def finalized(self, obj: ObjectT, ctx: Context, /) -> None:
        """Called once the finalizer has been removed. It is not retried."""
        return

    async def invalid(self, obj: Unstructured, error: DecodeError, ctx: Context, /) -> Requeue | None:
        """Called in place of `reconcile` for an object that does not fit the model."""
        raise Blocked("InvalidObject", str(error))

    def ignores(self, obj: ObjectT, /) -> bool:
        """If true, nothing is called or written for this object, not even a finalizer: for a pause annotation."""
        return False

    def lifespan(self) -> AbstractAsyncContextManager[object]:
        """Entered before the first reconcile and left after the last. Override it with `@asynccontextmanager`."""
        return contextlib.nullcontext()

    async def object_gone(self, key: Key, /) -> None:
        """Called after an object has gone, to drop a gauge or a connection.

        It is best effort: it is not retried, and a deletion that no leader saw is missed. Use a finalizer for the rest.
        """
        return

    async def while_leading(self, client: Client, /) -> None:
        """Background work, such as a sweep, that runs only where this process leads, and never in a dry run.

        If it raises, it is started again after 0.1 s, doubling to 5 minutes. It is cancelled when the manager stops.
        """
        return

    def enqueue(self, key: Key) -> None:
        """Run for this object soon, because of something outside the cluster. Call it on the event loop."""
        if self._enqueue is None:
            raise RuntimeError(f"{self.name} is not running: enqueue from its lifespan or later")
        self._enqueue(key)


def settings_model(cls: type[Reconciler[Any]]) -> type[Any] | None:
    for base in cls.__mro__:
        if base is not Reconciler and "settings" in (annotations := inspect.get_annotations(base)):
            holder = type("Holder", (), {"__annotations__": {"settings": annotations["settings"]}})
            model = typing.get_type_hints(holder, vars(sys.modules[base.__module__]), vars(base))["settings"]
            return typing.cast(type[Any], model)
    return None


def reconciled_model(cls: type[Reconciler[Any]]) -> type[Object]:
    """The class's type parameter, also through generic base classes."""
    model = next(iter(parameters_of(cls, Reconciler)), None)
    if not isinstance(model, type):
        raise ConfigError(f"{cls.__name__} does not say what it reconciles: derive it from Reconciler[YourKind]")
    return model
