"""Fields that stand in the way of an apply.

An apply only adds to what others hold, the server's defaults among them. Where fields exclude each other, or a list is
merged by number and must be unique by name, the sum is invalid for ever. One patch has to swap the old for the new.
"""

from collections.abc import Collection, Iterator
from typing import Any

from trimtab.kubeapi.codec import Json

_HANDLERS = frozenset({"exec", "httpGet", "tcpSocket", "grpc", "sleep"})
_WITH_HANDLER = ("livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop")
_WITH_TYPE = ("strategy", "updateStrategy", "seccompProfile", "appArmorProfile")


def swaps(live: Json, sent: Json, refused_fields: Collection[str]) -> list[Json]:
    """The steps of a JSON patch. It touches only what the server has named, such as `spec.ports[1].name`."""
    named = {step.partition("[")[0] for field in refused_fields for step in field.split(".")}
    return [{"op": "replace", "path": path, "value": value} for path, value in _swaps(live, sent, "", "", named)]


def _swaps(live: Any, sent: Any, path: str, field: str, named: set[str]) -> Iterator[tuple[str, Json]]:
    if isinstance(live, list) and isinstance(sent, list):
        by_name = _unique_by_name(sent)
        for name, (position, item) in _unique_by_name(live).items():
            if name in by_name:
                yield from _swaps(item, by_name[name][1], f"{path}/{position}", field, named)
    elif isinstance(live, dict) and isinstance(sent, dict):
        if field in named and (replacement := _replacement(field, live, sent)) is not None:
            yield path, replacement
            return
        for key in sent:
            step = key.replace("~", "~0").replace("/", "~1")
            yield from _swaps(live.get(key), sent[key], f"{path}/{step}", key, named)


def _unique_by_name(items: list[Any]) -> dict[str, tuple[int, Json]]:
    found: dict[str, list[tuple[int, Json]]] = {}
    for position, item in enumerate(items):
        if isinstance(item, dict) and isinstance(name := item.get("name", ""), str):
            found.setdefault(name, []).append((position, item))
    return {name: entries[0] for name, entries in found.items() if len(entries) == 1}


def _replacement(field: str, live: Json, sent: Json) -> Json | None:
    if field in _WITH_TYPE:
        return sent if sent.get("type", live.get("type")) != live.get("type") else None
    if field in _WITH_HANDLER:
        rivals = (live.keys() & _HANDLERS) - sent.keys() if sent.keys() & _HANDLERS else set()
        return {key: value for key, value in live.items() if key not in rivals} | sent if rivals else None
    if field in ("env", "volumes"):
        return sent if live.keys() - sent.keys() and sent.keys() - live.keys() else None
    if field == "ports" and _port_key(live) != _port_key(sent):
        return ({"nodePort": live["nodePort"]} if "nodePort" in live else {}) | sent
    return None


def _port_key(port: Json) -> tuple[object, object]:
    return port.get("port", port.get("containerPort")), port.get("protocol", "TCP")
