"""Index values so exact that a look-up returns its answer and nothing else, and wakes only when that changes.

A parameter's value goes in as a digest, since it may be a secret and look-ups are shown by `trimtab why`.
"""

import hashlib
import json
from collections.abc import Iterable

from trimtab.reconcilers.required_capability.kinds import Capability, Component, Requirement
from trimtab.reconcilers.required_capability.matching import need, offers, short, unusable_names
from trimtab.reconcilers.required_capability.parameters import Parameters, wanted_by


def by_offer(capability: Capability) -> set[str]:
    return offers(capability.spec)


def by_fact(capability: Capability) -> list[str]:
    """All that a bound requirement could ask of this Capability and find done."""
    name, in_place = short(capability.metadata.name), Parameters(capability.spec).in_place()
    facts = [_value(name, offer) for offer in offers(capability.spec)]
    return facts + [_value(name, short(parameter), _digest(value)) for parameter, value in in_place.items()]


def facts_needed(requirement: Requirement) -> list[str]:
    name, wanted = short(requirement.bound_to), wanted_by(requirement)
    parameters = [_value(name, short(parameter), _digest(value)) for parameter, value in wanted.items()]
    return [_value(name, need(requirement.spec)), *parameters]


def by_claim(component: Component) -> list[str]:
    requirements = [] if component.metadata.deletion_timestamp else component.spec.capabilities.requires
    unusable = unusable_names(requirements)
    return [claim for entry in requirements if entry.name not in unusable for claim in claims_of(entry)]


def claims_of(requirement: Requirement) -> list[str]:
    """A claim has the requirement's need in it, so it is found only while the Capability matches."""
    wanted = wanted_by(requirement) if requirement.bound_to else {}
    name, needed = short(requirement.bound_to), need(requirement.spec)
    return [_value(name, needed, short(parameter), _digest(value)) for parameter, value in wanted.items()]


def claims_on(capability: str, offered: Iterable[str], parameter: str, value: str) -> list[str]:
    """The claims that would hold this value in place."""
    return [_value(short(capability), offer, short(parameter), _digest(value)) for offer in offered]


def _value(*parts: str) -> str:
    return json.dumps(parts)


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()[:32]
