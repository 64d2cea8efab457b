"""For `trimtab capture`: where the objects of one object's last run are to be found. Names, and never contents."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from trimtab.controller.controller import Controller
from trimtab.controller.run.object_state import ObjectState
from trimtab.informers.indexes import UNINDEXABLE
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Subscription
from trimtab.kubeapi.api_resource import parse_path
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored


def sources_of(controller: Controller, state: ObjectState) -> dict[str, Any]:
    """Subscriptions outlast the history, and have no limit."""
    bounds = (controller.primary, *controller.watches.all)
    local = {informer.subscribers: informer for bound in bounds for informer in bound.informers.values()}
    paths: dict[str, None] = {}
    missing: dict[str, None] = {}
    elsewhere: set[str] = set()
    own = controller.primary.informer_for(state.key.namespace)
    for read in state.reads:
        if (informer := local.get(read.subscribers)) is None:
            elsewhere |= {read.subscribers.kind} - {"cluster"}
        elif (found := _found(informer, read)) is not None:
            paths |= dict.fromkeys(filter(None, (_path(informer, stored.key) for stored in found)))
            if not found:
                missing[_described(informer, read)] = None
    paths |= dict.fromkeys(filter(None, map(_without_paging, state.uncached or ())))
    return {
        "object": own and _path(own, state.key),
        "paths": list(paths),
        "missing": list(missing),
        "elsewhere": sorted(elsewhere),
        "kinds": [path for informer in local.values() if (path := _path(informer, None))],
    }


def _found(informer: Informer, read: Subscription) -> list[Stored] | None:
    by, namespace, value = read.topic
    if by == "name":
        return list(filter(None, [informer.store.get(namespace, value or "")]))
    if by == "scan":
        return informer.store.select(namespace, read.selector)
    return (
        informer.store.select(namespace, read.selector, [(by, value)])
        if callable(by) and value is not UNINDEXABLE
        else None
    )


def _path(informer: Informer, key: Key | None) -> str | None:
    collection = informer.reflector.collection
    return collection and (collection.resource.path(*key) if key else collection.resource.path())


def _described(informer: Informer, read: Subscription) -> str:
    by, namespace, value = read.topic
    if by == "name":
        return f"{informer.spec.kind} {Key(namespace, value or '')}"
    return f"a list of {informer.spec.kind} in {namespace or 'all namespaces'}" + f" with {read.selector}" * bool(
        read.selector
    )


def _without_paging(target: str) -> str | None:
    path, _, query = target.partition("?")
    named, options = parse_path(path), dict(parse_qsl(query))
    if named is None or named.subresource or "watch" in options:
        return None
    selectors = {name: value for name, value in options.items() if name in ("labelSelector", "fieldSelector")}
    return f"{path}?{urlencode(selectors)}" if selectors else path
