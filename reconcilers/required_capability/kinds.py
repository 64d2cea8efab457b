"""Halkyon's Component and Capability, as far as they are used, and narrower views that fewer changes wake."""

from typing import Any

from trimtab.kubeapi import Model, Resource, Unstructured, field, resource

API_VERSION = "halkyon.io/v1beta1"

# An object past one of these does not fit its model.
MAX_VALUES = 50_000
MAX_REQUIREMENTS = 500
MAX_WANTED_PARAMETERS = 2000  # over all of a Component's requirements


class Parameter(Model):
    name: str = ""
    value: str | None = None


class CapabilitySpec(Model):
    category: str = ""
    type: str = ""
    version: str = ""
    parameters: list[Parameter] = []


class CapabilityStatus(Model):
    reason: str = ""
    message: str = ""


@resource(API_VERSION, external=True, max_values=MAX_VALUES)
class Capability(Resource):
    spec: CapabilitySpec = field(default_factory=CapabilitySpec)
    status: CapabilityStatus = field(default_factory=CapabilityStatus)


class Requirement(Model):
    name: str = ""
    spec: CapabilitySpec = field(default_factory=CapabilitySpec)
    bound_to: str = ""
    auto_bindable: bool = False


class Capabilities(Model):
    requires: list[Requirement] = []

    def __post_init__(self) -> None:
        if len(self.requires) > MAX_REQUIREMENTS:
            raise ValueError(f"it has more than {MAX_REQUIREMENTS} requirements")
        if sum(len(entry.spec.parameters) for entry in self.requires) > MAX_WANTED_PARAMETERS:
            raise ValueError(f"its requirements have more than {MAX_WANTED_PARAMETERS} parameters in all")


class ComponentSpec(Model):
    capabilities: Capabilities = field(default_factory=Capabilities)


class ComponentStatus(Model):
    """Untyped, since the CRD has no schema: other owners' conditions are kept as they are, and our fields mended."""

    conditions: list[Any] | None = None
    reason: Any = None
    message: Any = None
    last_update: Any = None


@resource(API_VERSION, external=True, max_values=MAX_VALUES)
class Component(Resource):
    spec: ComponentSpec = field(default_factory=ComponentSpec)
    status: ComponentStatus = field(default_factory=ComponentStatus)


class _Name(Model):
    name: str = ""
    resource_version: str = ""


class _View(Resource):
    """Without `generation` and the other metadata, which would make every edit visible."""

    metadata: _Name = field(default_factory=_Name)  # type: ignore[assignment]


@resource(API_VERSION, kind="Component", external=True)
class ComponentName(_View):
    pass


@resource(API_VERSION, kind="Capability", external=True)
class CapabilityName(_View):
    pass


@resource(API_VERSION, kind="Capability", external=True)
class CapabilityReadiness(_View):
    status: CapabilityStatus = field(default_factory=CapabilityStatus)


@resource(API_VERSION, kind="Capability")
class MalformedCapability(Unstructured):
    pass
