"""Index values so exact that a look-up returns its answer and nothing else, and wakes only when that changes.

A parameter's value goes in as a digest, since it may be a secret and look-ups are shown by `trimtab why`.
"""

import hashlib
import json

from trimtab.reconcilers.required_capability.kinds import Capability, Component, Requirement
from trimtab.reconcilers.required_capability.matching import need, offers, unusable_names
from trimtab.reconcilers.required_capability.parameters import in_place, wanted_by


def by_offer(capability: Capability) -> set[str]:
    return offers(capability.spec)


def by_fact(capability: Capability) -> list[str]:
    """All that a bound requirement could ask of this Capability and find done."""
    name = capability.metadata.name
    facts = [_value(name, offer) for offer in offers(capability.spec)]
    return facts + [_value(name, parameter, _digest(value)) for parameter, value in in_place(capability.spec).items()]


def facts_needed(requirement: Requirement) -> list[str]:
    name = requirement.bound_to
    parameters = [_value(name, parameter, _digest(value)) for parameter, value in wanted_by(requirement).items()]
    return [_value(name, need(requirement.spec)), *parameters]


def by_claim(component: Component) -> list[str]:
    requirements = [] if component.metadata.deletion_timestamp else component.spec.capabilities.requires
    unusable = unusable_names(requirements)
    return [claim for entry in requirements if entry.name not in unusable for claim in claims_of(entry)]


def claims_of(requirement: Requirement) -> list[str]:
    """A claim has the requirement's need in it, so it is found only while the Capability matches."""
    wanted = wanted_by(requirement) if requirement.bound_to else {}
    return [_value(requirement.bound_to, need(requirement.spec), name, _digest(v)) for name, v in wanted.items()]


def claims_on(capability: Capability, parameter: str, value: str) -> list[str]:
    """The claims that would hold this value in place."""
    return [_value(capability.metadata.name, offer, parameter, _digest(value)) for offer in offers(capability.spec)]


def _value(*parts: str) -> str:
    return json.dumps(parts)


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()[:32]
