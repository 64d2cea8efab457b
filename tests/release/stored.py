"""Puts objects into a cluster as a release left them, and reads them back."""

import json
import re
from datetime import UTC, datetime

from tests.release.site_operator import SiteReconciler, SiteSettings
from trimtab.reconcilers import app_chart, component_class, required_capability, volume_class, volume_overlay

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_UID_OR_VERSION = re.compile(r'[0-9a-f]{8}-[-0-9a-f]{27}|(?<="resourceVersion": ")\d+')
_ASSIGNED = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")


def reconcilers():
    return [
        SiteReconciler(SiteSettings(image="example.invalid/httpd:2")),
        app_chart.AppChartReconciler,
        component_class.ComponentClassReconciler,
        required_capability.RequiredCapabilityReconciler,
        volume_class.VolumeClassReconciler,
        volume_overlay.DeploymentReconciler,
        volume_overlay.DaemonSetReconciler,
        volume_overlay.StatefulSetReconciler,
        volume_overlay.TargetReconciler,
    ]


async def read(client, paths):
    return {path: json.loads(await client.request("GET", path)) for path in paths}


async def restore(kube, objects):
    """The server assigns uids, versions and generations, so what refers to them follows. Every time becomes now."""
    now, replacements = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), {}
    for path, original in objects.items():
        was = original["metadata"]
        text = _TIME.sub(now, json.dumps(original))
        text = text.replace(f'"observedGeneration": {was.get("generation")}', '"observedGeneration": 1')
        text = _UID_OR_VERSION.sub(lambda match: replacements.get(match[0], match[0]), text)
        obj = json.loads(text)
        await kube.apply(obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in _ASSIGNED}})
        patch = [{"op": "replace", "path": "/metadata/managedFields", "value": obj["metadata"]["managedFields"]}]
        answer = await kube.client.request(
            "PATCH", path, json.dumps(patch).encode(), content_type="application/json-patch+json"
        )
        stored = json.loads(answer)["metadata"]
        assert _managers(stored) == _managers(was)
        replacements[was["uid"]] = stored["uid"]
        replacements[was["resourceVersion"]] = stored["resourceVersion"]


def _managers(metadata):
    return sorted((entry["manager"], entry["operation"]) for entry in metadata["managedFields"])
