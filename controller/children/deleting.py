"""`ctx.delete`, `ctx.prune`, and the end of tracked children. Each deletes only the version that it has judged."""

from collections.abc import Callable, Iterator

from trimtab.controller.access.bound_watches import BoundWatch
from trimtab.controller.children.family import Family
from trimtab.controller.children.marks import (
    belongs_to,
    first_applier_of,
    is_tracked_for,
    owner_of,
    was_applied_for,
)
from trimtab.controller.run.reading import require_readable
from trimtab.informers.indexes import by_owner
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Presence, Topic
from trimtab.kubeapi.client import Propagation
from trimtab.kubeapi.deleting import delete
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.managed_fields import OWNER_LABEL
from trimtab.kubeapi.resources import Key, Kind, Resource
from trimtab.kubeapi.selectors import EVERYTHING
from trimtab.kubeapi.stored import Projection, Stored, is_being_deleted


async def delete_by_name(family: Family, kind: Kind, key: Key, propagation: Propagation) -> bool:
    """Only the reconciled object's own child."""
    watching = [bound for bound, _ in family.watches.for_write(kind, key.namespace)]
    if cached := family.cached(kind, key):
        found: Stored | None = cached[0]
    elif any(not bound.selector for bound in watching):
        found = None
    elif family.watches.access.allows(kind, "get", key.namespace, name=key.name):
        found = await family.live(kind, key)
    else:
        raise ConfigError(
            f"{family.managers[0]} cannot tell whether {kind.name} {key} is its child: add get to its Grant, "
            "or pass ctx.delete an object that was read"
        )
    is_deleted = found is not None and _is_our_child(family, found) and await _delete(family, kind, found, propagation)
    family.depend_on(kind, key, Resource)
    return is_deleted


def _is_our_child(family: Family, stored: Stored) -> bool:
    uid, run = family.parent.uid, family.run
    if belongs_to(stored, uid, family.managers):
        return True
    if not any(applier.manager in family.managers for applier in stored.appliers):
        return False
    applied = {last.uid for last in (*run.applied.values(), *(run.state.applied or {}).values())}
    if holder := owner_of(stored):  # a child's child
        return holder.subject.uid in applied
    first = first_applier_of(stored)
    return first.subject.uid == uid if first else stored.uid in applied  # one with no mark may be anybody's orphan


async def prune(family: Family, kinds: list[Kind]) -> None:
    run = family.run
    sources = [source for kind in kinds for source in _sources(family, kind)]
    for _, bound, informer in sources:
        require_readable(run, family.watches, bound, informer)
    if run.state.is_orphaning:
        return
    for kind, _, informer in sources:
        place = family.watches.place_of(kind)

        def is_stale(child: Stored, place: tuple[int, str, str] = place) -> bool:
            is_wanted = (place, child.key) in run.sightings.by_name or (place, child.key) in run.sightings.fetched
            return not is_wanted and was_applied_for(child, family.parent.uid, family.managers)

        await _delete_all(family, kind, informer, is_stale)
        # For a child that shows only later, as when the response to its apply was lost.
        run.state.subscribe(informer.subscribers, Topic(by_owner, "", family.parent.uid), Presence, EVERYTHING)


async def delete_tracked(family: Family) -> None:
    """After `finalize`. An owner that is deleted with `--cascade=orphan` leaves them, as it does its other children."""
    if family.run.state.is_orphaning:
        return
    for bound in family.watches.all:
        for namespace, informer in bound.informers.items():
            if informer.is_absent or not family.watches.access.allows(bound.kind, "delete", namespace):
                continue
            require_readable(family.run, family.watches, bound, informer)
            await _delete_all(
                family, bound.kind, informer, lambda child: is_tracked_for(child, family.parent.uid, family.managers)
            )


def _sources(family: Family, kind: Kind) -> Iterator[tuple[Kind, BoundWatch, Informer]]:
    watches, place = family.watches, "remote_kinds" if family.watches.is_remote else "writes"
    found = [
        (kind, bound, informer)
        for bound in watches.of_kind(kind)
        for namespace, informer in bound.informers.items()
        if watches.access.allows(kind, "delete", namespace)
    ]
    if not found:
        raise ConfigError(
            f"{watches.access.owner} prunes {kind.name}, so it must watch and delete that kind: add it to its {place}"
        )
    return iter(found)


async def _delete_all(family: Family, kind: Kind, informer: Informer, is_due: Callable[[Stored], bool]) -> None:
    run, handled = family.run, set[str]()
    unseen: list[Stored] = []
    collection = informer.reflector.collection
    # For an object that was deleted before this process first reconciled it, nothing is known of what was tracked.
    may_be_hidden = not run.state.has_reconciled and bool(informer.spec.selector)
    if run.is_finalizing and collection and (may_be_hidden or family.watches.place_of(kind) in run.state.tracked):
        # No later run would catch one that the watch has yet to report, or that has left its selector.
        marked = collection._replace(labels=f"{OWNER_LABEL}={family.parent.uid}", projection=Projection(True))
        unseen = [child async for page, _ in marked.pages(family.connection.transport) for child in page]
    while due := [
        child
        for child in (*unseen, *informer.store.lookup(by_owner, family.parent.uid, ""))
        if child.uid not in handled and is_due(child) and not is_being_deleted(child)
    ]:
        for child in due:
            if child.uid not in handled and is_due(child):  # another task of the run may have applied it since
                handled.add(child.uid)
                await _delete(family, family.watches.as_served(kind, child.namespace), child, "Background")


async def _delete(family: Family, kind: Kind, stored: Stored, propagation: Propagation) -> bool:
    metadata = {"namespace": stored.namespace, "name": stored.name, "uid": stored.uid}
    write = await family.connection.prepare(
        "delete", {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    )
    write.model = Presence
    return await delete(family.connection, write, propagation, stored.version)
