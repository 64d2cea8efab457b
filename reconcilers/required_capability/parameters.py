"""The parameters that a requirement wants on its Capability, and how they get there."""

from collections.abc import Container, Mapping

from trimtab.reconcilers.required_capability.kinds import CapabilitySpec, Parameter, Requirement

PREFIX = "halkyon."


def wanted_by(requirement: Requirement) -> dict[str, str]:
    """Of a repeated name, the last value counts, at the place of the first."""
    return {entry.name: entry.value or "" for entry in requirement.spec.parameters if entry.name.startswith(PREFIX)}


def in_place(spec: CapabilitySpec) -> dict[str, str]:
    """Of a repeated name, the first entry counts."""
    return {name: entry.value or "" for name, entry in _first_entries(spec).items() if name.startswith(PREFIX)}


def contested(spec: CapabilitySpec, wanted: Mapping[str, str]) -> dict[str, str]:
    """The wanted parameters that have another value on the Capability, with that value."""
    current = in_place(spec)
    return {name: current[name] for name, value in wanted.items() if current.get(name, value) != value}


def push(spec: CapabilitySpec, wanted: Mapping[str, str], claimed: Container[str]) -> bool:
    """Append or set each wanted parameter whose name is not claimed, and say whether that changed anything."""
    entries, changed = _first_entries(spec), False
    for name, value in wanted.items():
        if name not in entries:
            spec.parameters.append(Parameter(name=name, value=value or None))
            changed = True
        elif name not in claimed and (entries[name].value or "") != value:
            entries[name].value = value or None
            changed = True
    return changed


def _first_entries(spec: CapabilitySpec) -> dict[str, Parameter]:
    return {entry.name: entry for entry in reversed(spec.parameters)}
