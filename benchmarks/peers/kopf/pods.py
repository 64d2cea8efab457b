"""The Pod cache in kopf: every Pod, without `managedFields`, in a plain dict. A Widget copies a label of one."""

from typing import Any

import kopf
from tuning import WIDGETS, patch_value

pods: dict[tuple[str, str], Any] = {}
# (namespace, name) of a Pod, to the Widgets that name it and the value in each one's status.
readers: dict[tuple[str, str], dict[str, str | None]] = {}


@kopf.on.event("v1", "pods")
async def pod_changed(event: kopf.RawEvent, namespace: str, name: str, memo: kopf.Memo, **_: Any) -> None:
    if event["type"] == "DELETED":
        pods.pop((namespace, name), None)
        return
    pod = pods[namespace, name] = event["object"]
    pod["metadata"].pop("managedFields", None)
    value = pod["metadata"].get("labels", {}).get("value")
    for widget, held in list(readers.get((namespace, name), {}).items()):
        if held != value:
            await patch_value(memo.session, namespace, widget, value)


@kopf.on.event(*WIDGETS)
async def widget_changed(event: kopf.RawEvent, namespace: str, name: str, patch: kopf.Patch, **_: Any) -> None:
    widget = event["object"]
    source, status = (namespace, widget["spec"]["source"]), widget.get("status", {})
    for names in readers.values():
        names.pop(name, None)
    if event["type"] == "DELETED":
        return
    readers.setdefault(source, {})[name] = status.get("value")
    wanted = {"value": status.get("value"), "observedGeneration": widget["metadata"]["generation"]}
    if source in pods:
        wanted["value"] = pods[source]["metadata"].get("labels", {}).get("value")
    if status != wanted:
        patch.status.update(wanted)
