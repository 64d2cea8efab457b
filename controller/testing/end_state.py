"""The objects that a scenario leaves behind, without what differs from one run to the next by chance."""

import base64
import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from trimtab.kubeapi.client import ALL_NAMESPACES, Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import KindNotServed
from trimtab.kubeapi.managed_fields import SHARED_ANNOTATION
from trimtab.kubeapi.patches import changes
from trimtab.kubeapi.resources import Kind, key_of, unstructured_model

_BY_CHANCE = {"uid", "resourceVersion", "generation", "managedFields", "clusterIP", "clusterIPs", "nodePort"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def objects_of(client: Client, kinds: Sequence[Kind]) -> dict[str, Json]:
    """By uid."""
    found: dict[str, Json] = {}
    for kind in kinds:
        whole = unstructured_model(kind)
        try:
            found |= {obj["metadata"]["uid"]: obj for obj in await client.list(whole, namespace=ALL_NAMESPACES)}
        except KindNotServed:
            continue
    return found


def normalised(objects: Sequence[Json], namespace: str) -> dict[str, Json]:
    """By kind and name. Objects with generated names are numbered."""
    text = msgspec.json.encode([_steady(_readable(obj), obj["metadata"].get("generation")) for obj in objects]).decode()
    for obj in objects:
        if prefix := obj["metadata"].get("generateName"):
            text = text.replace(obj["metadata"]["name"], f"{prefix}*")
    text = _without_chance(text, namespace)
    seen: Counter[str] = Counter()
    state = {}
    for obj in sorted(msgspec.json.decode(text), key=lambda obj: msgspec.json.encode(obj, order="sorted")):
        label = f"{obj['kind']} {key_of(obj)}".replace("(namespace)/", "")
        seen[label] += 1
        state[label if seen[label] == 1 else f"{label} #{seen[label]}"] = obj
    return state


def normalised_outside(state: object, namespace: str) -> dict[str, Json]:
    text = msgspec.json.encode({"outside": state}, enc_hook=repr, order="deterministic").decode()
    return {"The state": msgspec.json.decode(_without_chance(text, namespace))}


def _without_chance(text: str, namespace: str) -> str:
    text = text.replace(namespace, "(namespace)").replace(namespace.replace("-", "_"), "(namespace)")
    return _UID.sub("(uid)", _TIME.sub("(time)", text))


def _readable(obj: Json) -> Json:
    """Base64 would hide a namespace or a uid, and a shared child's mark has a digest of both."""
    field = {"Secret": "data", "ConfigMap": "binaryData"}.get(obj["kind"]) if obj["apiVersion"] == "v1" else None
    if field and obj.get(field):
        obj = {**obj, field: {key: base64.b64decode(value).decode("latin-1") for key, value in obj[field].items()}}
    annotations = {k: v for k, v in (obj["metadata"].get("annotations") or {}).items() if k != SHARED_ANNOTATION}
    return {**obj, "metadata": {**obj["metadata"], "annotations": annotations}}


def _steady(value: Any, generation: int | None) -> Any:
    if isinstance(value, list):
        return [_steady(item, generation) for item in value]
    if not isinstance(value, dict):
        return value
    steady = {key: _steady(item, generation) for key, item in value.items() if key not in _BY_CHANCE}
    if "observedGeneration" in steady:  # a retry may take two generations where a clean run took one
        steady["observedGeneration"] = "(current)" if steady["observedGeneration"] == generation else "(earlier)"
    return steady


def differences(expected: dict[str, Json], actual: dict[str, Json], ignore: Sequence[str]) -> Iterator[str]:
    for label in sorted({*expected, *actual}):
        if label not in expected or label not in actual:
            yield f"{label} is {'missing' if label in expected else 'left over'}"
            continue
        for path, old, new in changes(expected[label], actual[label]):
            if not any(fnmatch.fnmatchcase(path, pattern) for pattern in ignore):
                yield f"{label} has {path} = {new!r}, not {old!r}"
