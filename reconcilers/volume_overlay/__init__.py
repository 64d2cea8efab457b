"""`volume-overlay`: a library that merges volumes into a pod template, and reconcilers that lay them over workloads."""

from trimtab.reconcilers.volume_overlay.kinds import VolumeOverlay
from trimtab.reconcilers.volume_overlay.manager import VolumeManager
from trimtab.reconcilers.volume_overlay.merging import (
    ContainerNotFound,
    MergeFunction,
    VolumeConflict,
    VolumeError,
    error_on_conflict,
    ignore_new,
    merge_config_map_items,
    override,
)
from trimtab.reconcilers.volume_overlay.reconcilers import (
    DaemonSetReconciler,
    DeploymentReconciler,
    StatefulSetReconciler,
    TargetReconciler,
)

__all__ = [
    "ContainerNotFound",
    "DaemonSetReconciler",
    "DeploymentReconciler",
    "MergeFunction",
    "StatefulSetReconciler",
    "TargetReconciler",
    "VolumeConflict",
    "VolumeError",
    "VolumeManager",
    "VolumeOverlay",
    "error_on_conflict",
    "ignore_new",
    "merge_config_map_items",
    "override",
]
