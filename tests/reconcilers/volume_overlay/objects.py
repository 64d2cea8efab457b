"""Manifests for the tests of volume-overlay."""

from trimtab.kubeapi import Unstructured, resource
from trimtab.reconcilers import volume_overlay

RECONCILERS = (
    volume_overlay.DeploymentReconciler,
    volume_overlay.DaemonSetReconciler,
    volume_overlay.StatefulSetReconciler,
    volume_overlay.TargetReconciler,
)
RAW = {
    kind: resource("apps/v1", kind=kind)(type(kind, (Unstructured,), {}))
    for kind in ("Deployment", "DaemonSet", "StatefulSet")
}


def empty_dir(name, **options):
    return {"name": name, "emptyDir": options}


def secret(name, secret_name, **options):
    return {"name": name, "secret": {"secretName": secret_name, **options}}


def config_map(*items, source="settings", **options):
    """Each item is a key, a path, and perhaps a mode."""
    listed = [dict(zip(("key", "path", "mode"), item, strict=False)) for item in items]
    return {"name": "conf", "configMap": {"name": source, **({"items": listed} if items else {}), **options}}


def mount(name, path, **options):
    return {"name": name, "mountPath": path, **options}


def container(name, *mounts, **options):
    return {
        "name": name,
        "image": "example.invalid/app",
        **({"volumeMounts": list(mounts)} if mounts else {}),
        **options,
    }


def template(*volumes, containers=None, **options):
    spec = {"containers": containers or [container("app")], **({"volumes": list(volumes)} if volumes else {})}
    return {"metadata": {"labels": {"a": "b"}}, "spec": spec | options}


def workload(pod=None, *, kind="Deployment", name="web", spec=None, **metadata):
    content = {"selector": {"matchLabels": {"a": "b"}}, "template": pod or template(), **(spec or {})}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, **metadata}, "spec": content}


def overlay(name="extra", volumes=(), mounts=(), *, kind="Deployment", target="web", strategy=None, **metadata):
    """A mount may be a pair of it and its containers."""
    options = {"strategy": strategy} if strategy else {}
    pairs = [entry if isinstance(entry, tuple) else (entry, []) for entry in mounts]
    spec = {
        "targetRef": {"kind": kind, "name": target},
        "volumes": [{"volume": volume, **options} for volume in volumes],
        "volumeMounts": [{"volumeMount": entry, "containers": names, **options} for entry, names in pairs],
    }
    return {
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "VolumeOverlay",
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }
