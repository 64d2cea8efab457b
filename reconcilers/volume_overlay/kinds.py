"""VolumeOverlay, from which its CRD is generated, and the parts of a workload that an overlay concerns."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from trimtab.kubeapi import Column, Condition, Model, ObjectMeta, Resource, field, resource

MAX_MESSAGE = 32768
MAX_VALUES = 50_000  # mappings, lists and scalars in one overlay

_KEEP_UNKNOWN = Meta(extra_json_schema={"x-kubernetes-preserve-unknown-fields": True})
_NonEmpty = Annotated[str, Meta(min_length=1)]


class TargetRef(Model):
    """A workload in the same namespace. Its overlays apply in ascending order of name."""

    kind: Literal["Deployment", "DaemonSet", "StatefulSet"]
    name: Annotated[str, Meta(min_length=1, max_length=253)]


class ConfigMapItem(Model):
    key: str
    path: str
    mode: Annotated[int, Meta(extra_json_schema={"format": "int32"})] | None = None


class ConfigMapSource(Model):
    name: str | None = None
    items: list[Annotated[ConfigMapItem, _KEEP_UNKNOWN]] = []


class Volume(Model):
    """A core/v1 Volume."""

    name: Annotated[str, Meta(min_length=1, max_length=63)]
    config_map: Annotated[ConfigMapSource, _KEEP_UNKNOWN] | None = None


class VolumeMount(Model):
    """A core/v1 VolumeMount."""

    name: _NonEmpty
    mount_path: _NonEmpty


class OverlayVolume(Model):
    strategy: Annotated[
        Literal["Override", "MergeConfigMapItems", "IgnoreNew", "ErrorOnConflict"],
        Meta(description="What to do when the template already has a volume of this name."),
    ] = "Override"
    volume: Annotated[Volume, _KEEP_UNKNOWN]


class OverlayMount(Model):
    strategy: Annotated[
        Literal["Override", "IgnoreNew", "ErrorOnConflict"],
        Meta(description="What to do when a container already has a mount at this path."),
    ] = "Override"
    containers: Annotated[
        list[_NonEmpty],
        Meta(
            description="Names of containers or init containers. None means every regular container.",
            extra_json_schema={"x-kubernetes-list-type": "set"},
        ),
    ] = []
    volume_mount: Annotated[VolumeMount, _KEEP_UNKNOWN]


class VolumeOverlaySpec(Model):
    target_ref: TargetRef
    volumes: list[OverlayVolume] = []
    volume_mounts: list[OverlayMount] = []


class OverlayCondition(Condition):
    reason: str
    message: Annotated[str, Meta(max_length=MAX_MESSAGE)]
    last_transition_time: datetime


class VolumeOverlayStatus(Model):
    observed_generation: int | None = None
    conditions: list[OverlayCondition] = []


@resource(
    "trimtab.dev/v1alpha1",
    max_values=MAX_VALUES,
    columns=[
        Column("Kind", ".spec.targetRef.kind"),
        Column("Target", ".spec.targetRef.name"),
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
        Column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
    ],
)
class VolumeOverlay(Resource):
    """Lays volumes and mounts over a workload's pod template, and takes them off when it is deleted."""

    spec: VolumeOverlaySpec
    status: VolumeOverlayStatus = field(default_factory=VolumeOverlayStatus)


@resource("trimtab.dev/v1alpha1", kind="VolumeOverlay", external=True)
class UnreadableOverlay(Resource):
    """Enough of an overlay that does not fit its model to say so in its status."""

    status: VolumeOverlayStatus = field(default_factory=VolumeOverlayStatus)


class ClaimTemplate(Model):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)


class WorkloadSpec(Model):
    template: dict[str, Any] = {}  # whole, since a field that no model declares can be part of an entry
    volume_claim_templates: list[ClaimTemplate] = []


class Workload(Resource):
    """It has no `status`, so the frequent changes to that wake nobody."""

    spec: WorkloadSpec


@resource("apps/v1", external=True)
class Deployment(Workload):
    pass


@resource("apps/v1", external=True)
class DaemonSet(Workload):
    pass


@resource("apps/v1", external=True)
class StatefulSet(Workload):
    pass


WORKLOADS: dict[str, type[Workload]] = {model.__name__: model for model in (Deployment, DaemonSet, StatefulSet)}
