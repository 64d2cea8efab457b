"""Mistakes in a reconciler's class that would otherwise show late: at the first deletion, or as silence."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

from trimtab.controller.declarations import Watch
from trimtab.controller.manifests.readiness import condition_class
from trimtab.controller.outcomes import seconds
from trimtab.controller.reconciler import BY_MODEL, Reconciler
from trimtab.kubeapi.layout import unreadable_field
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.resources import Object

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_]{0,61}[A-Za-z0-9])?")
_FINALIZER = re.compile(
    r"(?=[^/]{1,253}/)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
    r"/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
)
_CONDITION = re.compile(r"([a-z0-9][-a-z0-9.]{0,252}/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_PARAMETERS = {
    "reconcile": ("obj", "ctx"),
    "finalize": ("obj", "ctx"),
    "finalized": ("obj", "ctx"),
    "invalid": ("obj", "error", "ctx"),
    "ignores": ("obj",),
    "lifespan": (),
}


def mistakes_in(reconciler: Reconciler[Any], model: type[Object]) -> Iterator[str]:
    yield from _in_finalizers(reconciler)
    yield from _in_methods(reconciler)
    yield from _in_ready_condition(reconciler, model)
    yield from _in_watches(reconciler, model)
    yield from _in_models(reconciler, model)
    if not _NAME.fullmatch(reconciler.name):
        yield f"its name {reconciler.name!r} must be at most 63 letters, digits, '-' and '_'"
    if not isinstance(reconciler.concurrency, int) or reconciler.concurrency < 1 or not _is_time(reconciler.timeout):
        yield "concurrency and timeout must be above zero: a whole number, and seconds or a timedelta"


def _in_methods(reconciler: Reconciler[Any]) -> Iterator[str]:
    for name, parameters in _PARAMETERS.items():
        if not _accepts(getattr(reconciler, name), len(parameters)):
            yield f"{name} must be a method that takes ({', '.join(('self', *parameters))})"
    for name in ("reconcile", "finalize", "finalized", "invalid"):
        if not _is_async(getattr(reconciler, name)):
            yield f"{name} must be `async def`, with no `yield`"
    if inspect.iscoroutinefunction(reconciler.ignores):
        yield "ignores must be a plain `def`: a coroutine counts as true, so every object would be ignored"
    lifespan = reconciler.lifespan
    bare = (inspect.iscoroutinefunction, inspect.isasyncgenfunction, inspect.isgeneratorfunction)
    if any(test(lifespan) for test in bare) or inspect.isgeneratorfunction(inspect.unwrap(lifespan)):
        yield "lifespan must be an `async def` with one `yield`, under @contextlib.asynccontextmanager"


def _in_finalizers(reconciler: Reconciler[Any]) -> Iterator[str]:
    cls, finalizer = type(reconciler), reconciler.finalizer
    if cls.finalize is not Reconciler.finalize and not finalizer:
        yield 'finalize is never called without a finalizer: add finalizer = "example.com/name"'
    if cls.finalized is not Reconciler.finalized and not (finalizer or reconciler.obsolete_finalizers):
        yield 'finalized is never called without a finalizer: add finalizer = "example.com/name"'
    if finalizer and not (isinstance(finalizer, str) and _FINALIZER.fullmatch(finalizer)):
        yield f"the finalizer {finalizer!r} needs a domain and a name of up to 63 characters, as in example.com/name"
    for name in ("obsolete_finalizers", "obsolete_field_managers"):
        if getattr(reconciler, name) and isinstance(getattr(reconciler, name), str):
            yield f"{name} is a tuple: add a comma after a single name"


def _in_ready_condition(reconciler: Reconciler[Any], model: type[Object]) -> Iterator[str]:
    name = reconciler.ready_condition
    if name is None or name is BY_MODEL:
        return
    if not (isinstance(name, str) and _CONDITION.fullmatch(name)) or name in ("Reconciling", "Stalled"):
        yield f"ready_condition {name!r} cannot be that condition's type: use a word such as Available, or None"
    elif issubclass(model, Model) and unreadable_field(model):
        return
    elif condition_class(model) is None:
        yield (
            f"ready_condition is set, but {model.__name__} cannot hold it: "
            "give its status `conditions: list[Condition] = []`, or set ready_condition = None"
        )


def _in_watches(reconciler: Reconciler[Any], model: type[Object]) -> Iterator[str]:
    own = reconciler.watch
    if own and (not isinstance(own, Watch) or own.kind is not model or own.lazy or own.optional):
        yield f"watch must be Watch({model.__name__}, …), and neither lazy nor optional"
    for entries in ((own,), reconciler.reads, reconciler.writes, reconciler.remote_kinds):
        for entry in entries if isinstance(entries, tuple | list) else ():
            for name, index in entry.indexes.items() if isinstance(entry, Watch) else ():
                if inspect.iscoroutinefunction(index) or not _accepts(index, 1):
                    yield f"the index {name!r} must be a plain function of one object"


def _in_models(reconciler: Reconciler[Any], model: type[Object]) -> Iterator[str]:
    for entries in ((model,), reconciler.reads, reconciler.writes, reconciler.remote_kinds):
        for entry in entries if isinstance(entries, tuple | list) else ():
            kind = entry.kind if isinstance(entry, Watch) else entry
            if isinstance(kind, type) and issubclass(kind, Model) and (problem := unreadable_field(kind)):
                yield f"nothing can be read into {problem}"


def _is_async(method: Callable[..., object]) -> bool:
    """Also under a decorator whose own wrapper is not."""
    return inspect.iscoroutinefunction(inspect.unwrap(method, stop=inspect.iscoroutinefunction))


def _accepts(function: Callable[..., object], count: int) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # one that is written in C need not say what it takes
        pass
    return True


def _is_time(value: Any) -> bool:
    try:
        return bool(seconds(value))
    except (TypeError, ValueError):
        return False
