"""A controller behind the fault proxy, with short watches, and what the fault tests ask of it."""

from tests.support.processes import metric
from tests.support.widgets import Widget, reconciler
from trimtab.controller.manager import internals_of
from trimtab.controller.testing.fault_actions import status_body


async def show_count(obj, ctx):
    obj.status.value = str(obj.spec.count)


async def start(kube, proxy, made=None, **options):
    """The manager, once it is at rest. The proxy's record starts afresh."""
    options = {"kubeconfig": proxy.kubeconfig, "watch_timeout": 1} | options
    manager = await kube.start(made or reconciler(show_count), **options)
    await kube.settle()
    proxy.requests.clear()
    return manager


async def set_count(kube, name, count):
    await kube.client.patch(await kube.client.get(Widget, name), {"spec": {"count": count}})


async def shows(kube, name, value):
    await kube.wait_for(Widget, name, lambda obj: obj.status.value == str(value))


def store_of(manager, kind="Widget"):
    (informer,) = (i for i in internals_of(manager)[0].cache.informers if i.spec.kind == kind)
    return informer.store


def cached(manager, kind="Widget"):
    return {stored.name for stored in store_of(manager, kind).scan()}


def lists_begun(manager, kind="Widget"):
    return metric(manager.metrics(), "trimtab_watch_lists_total", kind=kind)


def requests(proxy, verb, resource="widgets"):
    return [record for record in proxy.requests if (record.verb, record.resource) == (verb, resource)]


def error_event(code):
    return {"type": "ERROR", "object": status_body(code)}


def warnings(logs):
    return [entry.get("error", entry["event"]) for entry in logs if entry["log_level"] == "warning"]
