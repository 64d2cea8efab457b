"""Which Capability meets which requirement, and the verdict on a requirement in each situation."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

from trimtab.reconcilers.required_capability.kinds import CapabilitySpec, CapabilityStatus, Requirement

MAX_MESSAGE = 32_768  # as in metav1.Condition
MAX_MESSAGES = 2**18  # of one Component, whose status holds each twice

_MAX_QUOTED = 1024


class Verdict(NamedTuple):
    type: Literal["Ready", "Pending", "Failed"]
    message: str

    def as_one_of(self, count: int) -> "Verdict":
        """Cut to its share of the status: many requirements may quote one long text."""
        return Verdict(self.type, self.message[: min(MAX_MESSAGE, MAX_MESSAGES // count)])


def short(text: str) -> str:
    """The text, or the digest of one that is at least as long as that. An index value repeats its parts many times."""
    return text if len(text) < 64 else hashlib.sha256(text.encode()).hexdigest()


def need(wanted: CapabilitySpec) -> str:
    """What a requirement asks for, as a value to look up."""
    return _service(wanted, wanted.version)


def offers(actual: CapabilitySpec) -> set[str]:
    """The needs that a Capability meets: of its own version, and of any."""
    return {_service(actual, actual.version), _service(actual, "")}


def _service(spec: CapabilitySpec, version: str) -> str:
    return short(json.dumps([spec.category.lower(), spec.type.lower(), version]))


def unusable_names(requirements: Iterable[Requirement]) -> set[str]:
    counts = Counter(requirement.name for requirement in requirements)
    return {name for name, count in counts.items() if count > 1 or not name}


def badly_named(name: str) -> Verdict:
    problem = f"several requirements are named {name}" if name else "a requirement has no name"
    return Verdict("Failed", f"{problem}: give each a name of its own")


def missing(requirement: Requirement) -> Verdict:
    return Verdict("Pending", f"waiting for Capability {requirement.bound_to}, which does not exist")


def mismatched(requirement: Requirement, actual: CapabilitySpec) -> Verdict:
    return Verdict(
        "Failed",
        f"Capability {requirement.bound_to} has {_describe(actual)}, but {_describe(requirement.spec)} is needed: "
        "change or remove boundTo",
    )


def as_spelt(capability: Mapping[str, Any]) -> CapabilitySpec:
    """What a malformed Capability seems to offer, for a message."""
    spec = capability["spec"] if isinstance(capability.get("spec"), dict) else {}
    category, type, version = (_spelling(spec.get(name)) for name in ("category", "type", "version"))
    return CapabilitySpec(category=category, type=type, version=version)


def malformed(requirement: Requirement, actual: CapabilitySpec, problem: str) -> Verdict:
    """A Capability with a wrongly typed field matches nothing."""
    return Verdict(
        "Failed",
        f"Capability {requirement.bound_to} with {_describe(actual)} is malformed, "
        f"so it cannot meet the need for {_describe(requirement.spec)}: {problem}",
    )


def choose(requirement: Requirement, candidates: Sequence[str]) -> str | Verdict:
    """The Capability to bind an unbound requirement to, or why there is none."""
    if not candidates:
        return Verdict("Failed", f"no Capability in this namespace has {_describe(requirement.spec)}: create one")
    if len(candidates) > 1:
        return Verdict("Failed", f"several Capabilities match: set boundTo to one of {', '.join(sorted(candidates))}")
    if not requirement.auto_bindable:
        return Verdict("Failed", f"Capability {candidates[0]} matches: set boundTo to it, or set autoBindable")
    return candidates[0]


def conflicting(requirement: Requirement, claimants: Mapping[str, Set[str]]) -> Verdict:
    """`claimants` has, for each parameter in conflict, the Components that claim it. Values may be secrets."""
    held = "; ".join(f"{parameter} by {', '.join(sorted(names))}" for parameter, names in claimants.items())
    return Verdict(
        "Failed",
        f"on Capability {requirement.bound_to}, Components claim other values ({held}): agree on one, or drop yours",
    )


def full(requirement: Requirement, limit: int) -> Verdict:
    return Verdict(
        "Failed", f"Capability {requirement.bound_to} would have more than {limit} parameters: remove unused ones there"
    )


def readiness(status: CapabilityStatus) -> Verdict:
    return Verdict("Ready" if status.reason == "Ready" else "Pending", status.message)


def _describe(spec: CapabilitySpec) -> str:
    category, type, version = (text[:_MAX_QUOTED] for text in (spec.category, spec.type, spec.version))
    return f'category "{category}", type "{type}"' + (f', version "{version}"' if version else "")


def _spelling(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
