"""Acorn's kinds, and the PersistentVolume, with only the fields in use."""

from typing import Any

from trimtab.kubeapi import Model, Resource, field, resource

PROJECT_LABEL = "acorn.io/app-namespace"
PUBLIC_NAME_LABEL = "acorn.io/public-name"
MANAGED_LABEL = "acorn.io/managed"
CLASS_LABEL = "acorn.io/volume-class"

# Mappings, lists and scalars.
MAX_APP_VALUES = 100_000
MAX_OFFER_VALUES = 1000

# Not a Quantity: a size is copied as written, and a malformed one matters only where it is used.
Size = str | int | float | None


class Volume(Model):
    """A request, or a record."""

    class_: str | None = field(default=None, name="class")
    size: Size = None
    access_modes: list[str] | None = None


class Binding(Volume):
    target: str = ""
    volume: str = ""


class AppSpec(Model):
    volumes: list[Binding] = []


class Requests(Model):
    volumes: dict[str, Volume] = {}


class Offerings(Model):
    volumes: dict[str, Volume] = {}
    volume_size: Size = None


class AppCondition(Model):
    """Looser than `metav1.Condition`, as Acorn's other controllers write it."""

    type: str | None = None
    status: str | None = None
    reason: str | None = None
    message: str | None = None
    success: bool | None = None
    error: bool | None = None
    observed_generation: int | None = None
    last_transition_time: str | None = None


class AppStatus(Model):
    namespace: str = ""
    app_spec: Requests = field(default_factory=Requests)
    resolved_offerings: Offerings = field(default_factory=Offerings)
    conditions: list[AppCondition] = []


@resource("internal.acorn.io/v1", external=True, max_values=MAX_APP_VALUES)
class AppInstance(Resource):
    spec: AppSpec = field(default_factory=AppSpec)
    status: AppStatus = field(default_factory=AppStatus)


class ClassSize(Model):
    default: Size = None


class Offer(Model):
    """What a class supplies to a volume."""

    size: ClassSize = field(default_factory=ClassSize)
    allowed_access_modes: list[str] = []


class VolumeClass(Resource):
    default: bool = False
    inactive: bool = False
    # Read as an Offer when a volume needs them, so that a malformed class fails only the apps that use it.
    size: Any = None
    allowed_access_modes: Any = None


@resource("internal.admin.acorn.io/v1", external=True)
class ProjectVolumeClassInstance(VolumeClass):
    pass


@resource("internal.admin.acorn.io/v1", scope="Cluster", external=True)
class ClusterVolumeClassInstance(VolumeClass):
    pass


class PersistentVolumeSpec(Model):
    access_modes: list[str] = []
    capacity: dict[str, str] = {}


@resource("v1", scope="Cluster", external=True)
class PersistentVolume(Resource):
    """Narrower than the built-in model, so that a change of phase or claim wakes no app."""

    spec: PersistentVolumeSpec = field(default_factory=PersistentVolumeSpec)
