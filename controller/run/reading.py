"""Reads from the cache. Each subscribes the run's key before it looks, so that no change can slip in between."""

from collections.abc import Callable, Iterable

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.observe.history import Read
from trimtab.controller.outcomes import CacheUnavailable
from trimtab.controller.run.run import Run
from trimtab.controller.run.sightings import Listing
from trimtab.informers.copies import Copies
from trimtab.informers.health import State
from trimtab.informers.indexes import UNINDEXABLE, Indexer, by_owner
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import STATE, Topic
from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.resources import Key, ObjectT
from trimtab.kubeapi.selectors import EVERYTHING, Selector
from trimtab.kubeapi.stored import Stored


def require_readable(run: Run, watches: BoundWatches, bound: BoundWatch, informer: Informer) -> None:
    if watches.start:
        watches.start(informer)
    if informer.is_readable:
        return
    run.state.subscribe(informer.subscribers, STATE)  # also where it reads as empty: the CRD may come
    if not bound.may_read(informer):
        health = informer.health
        is_syncing = health.state is State.SYNCING or (health.needs_check and not health.is_failing)
        raise CacheUnavailable(informer.problem, syncing=is_syncing)


async def find(run: Run, watches: BoundWatches, model: type[ObjectT], key: Key) -> ObjectT | None:
    topic, stored = Topic("name", *key), None
    for bound, informer in _informers(watches.for_read(model, key.namespace), key.namespace):
        require_readable(run, watches, bound, informer)
        run.state.subscribe(informer.subscribers, topic, bound.wake_model(model))
        if stored := informer.store.get(*key):
            stored = await informer.bodies.get(stored) if bound.watch.lazy else stored
            break
    run.note_read(Read(informer.spec.kind, topic, EVERYTHING, stored is not None))
    run.sightings.by_name[watches.place_of(bound.kind), key] = stored is not None
    return informer.copies.decode(stored, model) if stored else None


def _informers(chosen: list[BoundWatch], namespace: str | None) -> list[tuple[BoundWatch, Informer]]:
    return [(bound, informer) for bound in chosen for informer in bound.covering(namespace)]


async def select(
    run: Run,
    watches: BoundWatches,
    model: type[ObjectT],
    namespace: str,
    selector: Selector,
    index: tuple[str, str] | None,
    owned: Callable[[Stored], bool] | None,
    skip_invalid: bool,
) -> list[ObjectT]:
    anywhere = bool(owned) and not namespace  # a child is wherever its kind is watched
    chosen = watches.for_read(model, None if anywhere else namespace, selector, index[0] if index else "")
    found: dict[tuple[str, str], tuple[Stored, Informer | None]] = {}  # each with the informer of its body, if lazy
    for bound, informer in _informers(chosen, None if anywhere else namespace):
        require_readable(run, watches, bound, informer)
        lookups: list[tuple[Indexer, str]] = [(bound.indexers[index[0]], index[1])] if index else []
        if index and not skip_invalid:
            _refuse_unindexable(run, informer, model, lookups[0][0], namespace, index[0])
        if owned:
            lookups.append((by_owner, run.stored.uid))
        # Of the two, the owner is the topic that no other reader shares.
        topic = Topic(lookups[-1][0], namespace, lookups[-1][1]) if lookups else Topic("scan", namespace)
        run.state.subscribe(informer.subscribers, topic, bound.wake_model(model), selector)
        matches = informer.store.select(namespace, selector, lookups)
        matches = list(filter(owned, matches)) if owned else matches
        if watches.access.allows(bound.kind, "create", informer.spec.namespace or namespace):
            listing = Listing(namespace, selector & bound.selector, bool(owned), bool(index), {s.key for s in matches})
            run.sightings.listings.setdefault(watches.place_of(bound.kind), []).append(listing)
        run.note_read(Read(informer.spec.kind, topic, selector, len(matches)))
        lazy = informer if bound.watch.lazy else None
        found |= {(stored.name, stored.namespace): (stored, lazy) for stored in matches}
    if not found:
        return []
    bodies = await _bodies(run, [found[key] for key in sorted(found)])
    return _decode_all(watches.cache.copies, bodies, model, skip_invalid)


def _refuse_unindexable(
    run: Run, informer: Informer, model: type[ObjectT], indexer: Indexer, namespace: str, index: str
) -> None:
    run.state.subscribe(informer.subscribers, Topic(indexer, namespace, UNINDEXABLE))
    stored = next(informer.store.lookup(indexer, UNINDEXABLE, namespace), None)
    if stored:
        stored.parse(model)  # this names the field, if the model is the trouble
        raise DecodeError(f"the index {index} failed on {informer.spec.kind} {stored.key}: see the log")


async def _bodies(run: Run, found: list[tuple[Stored, Informer | None]]) -> list[Stored]:
    bodies = []
    for stored, lazy in found:
        if lazy:
            run.state.subscribe(lazy.subscribers, Topic("name", stored.namespace, stored.name))  # keeps the body
        bodies.append(await lazy.bodies.get(stored) if lazy else stored)
    return [body for body in bodies if body]


def _decode_all(copies: Copies, objects: Iterable[Stored], model: type[ObjectT], skip_invalid: bool) -> list[ObjectT]:
    decoded = []
    for stored in objects:
        try:
            decoded.append(copies.decode(stored, model))
        except DecodeError:
            if not skip_invalid:
                raise
    return decoded
