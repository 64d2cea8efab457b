from typing import TypeVar

import pytest

from tests.support.widgets import Widget, copier
from trimtab.controller import Manager, Reconciler, Watch
from trimtab.controller.reconciler import reconciled_model
from trimtab.kubeapi import ConfigError, Resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace

T = TypeVar("T", bound=Resource)


class Generic(Reconciler[T]):
    async def reconcile(self, obj, ctx):
        return None


class HTTPRouteV2Reconciler(Generic[Widget]):
    pass


def test_name_and_kind_follow_from_the_class():
    assert (HTTPRouteV2Reconciler.name, reconciled_model(HTTPRouteV2Reconciler)) == ("http-route-v2", Widget)


@pytest.mark.parametrize(
    ("reconcilers", "message"),
    [
        ([Generic], "does not say what it reconciles"),
        ([copier(), copier()], "two reconcilers are called made"),
        ([copier(name="a b")], "its name 'a b'"),
        ([copier(reads=ConfigMap)], "add a comma"),
        ([copier(reads=(Resource,))], "put @resource"),
        ([copier(reads=(Watch(Namespace, namespace="a"),))], "Namespace is cluster-scoped"),
        ([copier(reads=(Watch(ConfigMap, namespace="a/b"),))], "'a/b' is not a namespace's name"),
        ([copier(selector="a=b=c")], "made: the selector cannot be read"),
        ([copier(finalize=None)], "finalize is never called without a finalizer"),
        ([copier(finalizer="bare")], "needs a domain"),
        ([copier(concurrency=0)], "above zero"),
        ([copier(reconcile=lambda self, obj, ctx: None)], "must be `async def`"),
        ([copier(watch=Watch(ConfigMap))], "watch must be Watch(Widget"),
    ],
)
def test_a_wrong_declaration_is_refused_before_anything_starts(reconcilers, message):
    with pytest.raises(ConfigError) as failure:
        Manager(reconcilers)
    assert message in str(failure.value)
