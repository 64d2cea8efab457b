"""From a workload and its overlays to the template and the record that it should have.

Nothing here changes its arguments or does I/O: the one question for the server, a dry run, is a function passed in.
"""

from collections.abc import Awaitable, Callable, Sequence, Set
from typing import NamedTuple

from anyio.lowlevel import checkpoint

from trimtab.kubeapi import ApiError
from trimtab.reconcilers.volume_overlay.entries import Entries, Slot, entries_of, with_entries
from trimtab.reconcilers.volume_overlay.kinds import VolumeOverlaySpec
from trimtab.reconcilers.volume_overlay.laying import Rejected, laid_over
from trimtab.reconcilers.volume_overlay.manager import Containers, containers_of
from trimtab.reconcilers.volume_overlay.merging import ContainerNotFound, Json, VolumeError
from trimtab.reconcilers.volume_overlay.record import Change, Record
from trimtab.reconcilers.volume_overlay.status import Outcome, applied, refused

REFUSALS = (400, 403, 422)

DryRun = Callable[[Json], Awaitable[Json]]
"""From a template to the form in which the server would store it."""


class Base(NamedTuple):
    """The entries as the workload's owner last wanted them."""

    entries: Entries
    held: Entries  # volumes that we added and the owner has come to use


class Plan(NamedTuple):
    entries: Entries
    record: Record
    outcomes: list[Outcome]  # one for each overlay


def recover_base(template: Json, record: Record, claims: Set[str]) -> Base:
    """Undo each change that is still as we left it. `claims` are the names of a StatefulSet's claim templates."""
    live = entries_of(template)
    base = dict(live)
    for slot, change in record.items():
        if live.get(slot) != change.applied:
            continue
        original = change.original  # if it is a mount, its volume may have gone since
        if original is not None and (Slot(original["name"]) in live or original["name"] in claims):
            base[slot] = original
        else:
            del base[slot]
    used = {entry["name"] for slot, entry in base.items() if slot.container is not None}
    used |= {device["name"] for container in containers_of(template) for device in container.get("volumeDevices") or ()}
    needed = {Slot(name) for name in used - claims}
    return Base(base, {slot: entry for slot, entry in live.items() if slot in needed and slot not in base})


async def make_plan(
    template: Json, record: Record, claims: Set[str], overlays: Sequence[VolumeOverlaySpec], dry_run: DryRun
) -> Plan:
    """Lay each overlay over the base in turn. One that fails contributes nothing."""
    base = recover_base(template, record, claims)
    result, outcomes = base.entries, []
    for overlay in overlays:
        await checkpoint()  # one that fails or changes nothing never waits for the server
        try:
            result = await _lay(overlay, template, result, base.held, dry_run)
            outcomes.append(applied(overlay.target_ref))
        except ContainerNotFound as error:
            outcomes.append(Outcome("ContainerNotFound", str(error)))
        except VolumeError as error:
            outcomes.append(Outcome("Conflict", str(error)))
        except Rejected as error:
            outcomes.append(Outcome("Rejected", str(error)))
        except RecursionError:
            outcomes.append(Outcome("Rejected", "a volume or mount is nested too deeply: flatten it"))
        except ApiError as error:
            if error.code not in REFUSALS:
                raise
            outcomes.append(refused(error.message))
    result = base.held | result
    in_live_order = {slot: result[slot] for slot in entries_of(template) if slot in result} | result
    changes = {
        slot: Change(original=base.entries.get(slot), applied=entry)
        for slot, entry in _changed(base.entries, result).items()
    }
    return Plan(in_live_order, changes, outcomes)


async def _lay(overlay: VolumeOverlaySpec, template: Json, so_far: Entries, held: Entries, dry_run: DryRun) -> Entries:
    if not (changed := _changed(so_far, laid_over(so_far, overlay, Containers(template)))):
        return so_far
    wanted = so_far | changed
    lacking = {slot: volume for slot, volume in held.items() if slot not in wanted}
    answer = entries_of(await dry_run(with_entries(template, wanted | lacking)))
    if dropped := [str(slot) for slot in changed if slot not in answer]:
        raise Rejected(f"the API server drops {', '.join(dropped)}: check that this cluster allows its type")
    return so_far | {slot: answer[slot] for slot in changed}


def _changed(before: Entries, after: Entries) -> Entries:
    return {slot: entry for slot, entry in after.items() if entry != before.get(slot)}
