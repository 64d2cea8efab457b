"""`ctx.create`. A generated name whose create went unanswered is kept for the object's next run."""

from trimtab.controller.children.claims import Claim, Claimant
from trimtab.controller.children.family import Family
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.creating import Attempt, create
from trimtab.kubeapi.resources import Key, Kind, Object, key_of


async def create_child(family: Family, kind: Kind, model: type[Object], body: Json, claim: Claim) -> Object:
    key, state, place = key_of(body), family.run.state, family.watches.place_of(kind)
    await Claimant(family, kind, key, model, claim, b"").require_room(was_there=False)
    write = await family.connection.prepare("create", body)
    write.model = model
    slot = (place, key.namespace, "" if key.name else body["metadata"].get("generateName", ""))
    attempt = _unanswered(family, slot)
    try:
        made = await create(family.connection, write, body, attempt)
    finally:
        if attempt.name:
            state.unanswered = state.unanswered or {}
            state.unanswered.setdefault(slot, []).append(attempt)
    family.depend_on(kind, made.key, model)
    return made.decode(model)


def _unanswered(family: Family, slot: tuple[tuple[int, str, str], str, str]) -> Attempt:
    """Not one whose object this run has seen: then the author knows of it, and wants another."""
    earlier = (family.run.state.unanswered or {}).get(slot, [])
    while earlier:
        attempt = earlier.pop(0)
        if not family.run.sightings.has_seen((slot[0], Key(slot[1], attempt.name))):
            return attempt
    return Attempt()
