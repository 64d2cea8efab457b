"""The parameters that a requirement wants on its Capability, and how they get there."""

from collections.abc import Container, Mapping

from trimtab.reconcilers.required_capability.kinds import CapabilitySpec, Parameter, Requirement

PREFIX = "halkyon."
MAX_PARAMETERS = 10_000  # on one Capability, so that pushing never takes it past what its model reads


def wanted_by(requirement: Requirement) -> dict[str, str]:
    """Of a repeated name, the last value counts, at the place of the first."""
    return {entry.name: entry.value or "" for entry in requirement.spec.parameters if entry.name.startswith(PREFIX)}


class Parameters:
    """A Capability's parameters by name. Of a repeated name, the first entry counts."""

    def __init__(self, spec: CapabilitySpec) -> None:
        self._spec = spec
        self._entries = {entry.name: entry for entry in reversed(spec.parameters)}
        self.changed = False
        self.overwritten: set[str] = set()

    def mark_saved(self) -> None:
        self.changed, self.overwritten = False, set()

    def in_place(self) -> dict[str, str]:
        return {name: entry.value or "" for name, entry in self._entries.items() if name.startswith(PREFIX)}

    def contested(self, wanted: Mapping[str, str]) -> dict[str, str]:
        """The wanted parameters that have another value here, with that value."""
        current = {name: self._entries[name].value or "" for name in wanted if name in self._entries}
        return {name: value for name, value in current.items() if value != wanted[name]}

    def has_room_for(self, wanted: Mapping[str, str]) -> bool:
        new = sum(name not in self._entries for name in wanted)
        return not new or len(self._spec.parameters) + new <= MAX_PARAMETERS

    def push(self, wanted: Mapping[str, str], claimed: Container[str]) -> None:
        """Append or set each wanted parameter whose name is not claimed."""
        for name, value in wanted.items():
            if name not in self._entries:
                self._entries[name] = Parameter(name=name, value=value or None)
                self._spec.parameters.append(self._entries[name])
                self.changed = True
            elif name not in claimed and (self._entries[name].value or "") != value:
                self._entries[name].value = value or None
                self.overwritten.add(name)
                self.changed = True
