"""The Widget controller in kopf: `on.event` handlers, an index for ConfigMaps and a plain dict for Widgets."""

import asyncio
from typing import Any

import kopf
from tuning import WIDGETS, patch_value

# (namespace, name) of each Widget, to its source and the value in its status.
widgets: dict[tuple[str, str], tuple[str, str | None]] = {}


@kopf.index("v1", "configmaps")
async def values(namespace: str, name: str, body: kopf.Body, **_: Any) -> dict[tuple[str, str], str | None]:
    return {(namespace, name): body.get("data", {}).get("value")}


@kopf.on.event(*WIDGETS)
async def widget_changed(event: kopf.RawEvent, patch: kopf.Patch, values: kopf.Index, **_: Any) -> None:
    widget = event["object"]
    metadata, source, status = widget["metadata"], widget["spec"]["source"], widget.get("status", {})
    key = metadata["namespace"], metadata["name"]
    if event["type"] == "DELETED":
        widgets.pop(key, None)
        return
    widgets[key] = source, status.get("value")
    for value in values.get((metadata["namespace"], source), ()):
        wanted = {"value": value, "observedGeneration": metadata["generation"]}
        if status != wanted:
            patch.status.update(wanted)


@kopf.on.event("v1", "configmaps")
async def source_changed(event: kopf.RawEvent, namespace: str, name: str, memo: kopf.Memo, **_: Any) -> None:
    if event["type"] not in ("ADDED", "MODIFIED"):  # the first list has no type, and every Widget runs after it
        return
    value = event["object"].get("data", {}).get("value")
    stale = [key for key, (source, held) in widgets.items() if source == name and key[0] == namespace and held != value]
    await asyncio.gather(*(patch_value(memo.session, *key, value) for key in stale))
