import contextlib
import functools

import pytest

from tests.support.widgets import Widget, copier
from trimtab.controller import Grant, Watch
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

FINALIZER = {"finalizer": "example.com/a"}


async def coroutine(*args): ...


async def one_argument_short(self, obj): ...


async def async_generator(*args):
    yield


def generator(*args):
    yield


def decorated(function):
    return functools.wraps(function)(lambda *args: function(*args))


@pytest.mark.parametrize(
    ("attributes", "named"),
    [
        ({**FINALIZER, "finalize": lambda *args: None}, "finalize must be `async def`"),
        ({**FINALIZER, "finalize": async_generator}, "finalize must be `async def`"),
        ({**FINALIZER, "finalized": lambda *args: None}, "finalized must be `async def`"),
        ({**FINALIZER, "finalize": one_argument_short}, r"finalize must .* \(self, obj, ctx\)"),
        ({"finalized": coroutine}, "finalized is never called"),
        ({"invalid": lambda *args: None}, "invalid must be `async def`"),
        ({"reconcile": one_argument_short}, "reconcile must"),
        ({"ignores": coroutine}, "ignores must be a plain"),
        ({"ignores": True}, "ignores must be a method"),
        ({"lifespan": coroutine}, "asynccontextmanager"),
        ({"lifespan": async_generator}, "asynccontextmanager"),
        ({"lifespan": contextlib.contextmanager(generator)}, "asynccontextmanager"),
        ({"finalizer": "example.com/two words"}, "the finalizer"),
        ({"finalizer": ("example.com/a",)}, "the finalizer"),
        ({"obsolete_finalizers": "example.com/old"}, "add a comma"),
        ({"concurrency": "4"}, "concurrency"),
        ({"timeout": "2m"}, "timeout"),
        ({"watch": Widget}, r"watch must be Watch\(Widget"),
        ({"reads": (Watch(ConfigMap, indexes={"owner": coroutine}),)}, "the index 'owner'"),
        *(({"writes": (Grant(ConfigMap, ["get"], names=n),)}, "exact names") for n in ([], "", ["a", ""], "a*", "a/b")),
    ],
)
def test_a_mistake_is_refused_before_the_start(attributes, named):
    with pytest.raises(ConfigError, match=named):
        ReconcilerAccess(copier(**attributes))


def test_decorated_methods_pass():
    methods = {"finalize": decorated(coroutine), "lifespan": contextlib.asynccontextmanager(async_generator)}
    assert ReconcilerAccess(copier(**FINALIZER, **methods)).name == "made"
