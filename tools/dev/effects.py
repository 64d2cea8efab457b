"""What a series of writes came to for one object, in a few lines. A Secret's content is never shown."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.patches import FieldDiff, changes, same_json

MAX_LINES = 12
MAX_VALUE = 160
_MAX_WHOLE_LIST = 60  # characters, beyond which only the items that came and went are shown
_MAX_FIELDS_OF_NEW = 4  # beyond that, most are the server's defaults


@dataclass
class Effect:
    verb: str = ""  # created, changed, deleted, or how it was written if its earlier state is unknown
    _fields: dict[str, FieldDiff] = field(default_factory=dict)

    def created(self, content: Json) -> None:
        self.verb, self._fields = "created", {}
        bare = {"apiVersion": content["apiVersion"], "kind": content["kind"]}
        fields = changes(bare, {key: value for key, value in content.items() if key not in ("metadata", "status")})
        if len(fields) <= _MAX_FIELDS_OF_NEW:
            self._fields = {change.path: change for change in fields}

    def changed(self, before: Json, after: Json) -> None:
        for change in changes(_with_brief_conditions(before), _with_brief_conditions(after)):
            earlier = self._fields.get(change.path, change)
            self._fields[change.path] = change._replace(old=earlier.old)
            self.verb = self.verb or "changed"

    def deleted(self) -> None:
        self.verb, self._fields = "deleted", {}

    def lines(self) -> list[str]:
        lines = [line for change in self._fields.values() for line in _described(change)]
        return lines if len(lines) <= MAX_LINES + 1 else [*lines[:MAX_LINES], f"and {len(lines) - MAX_LINES} more"]


class _Brief(str):
    """Shown without quotes."""


def _with_brief_conditions(content: Json) -> Json:
    """Conditions by type and without their times, which is how people think of them."""
    status = content.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    if not isinstance(conditions, list) or not all(isinstance(entry, dict) and "type" in entry for entry in conditions):
        return content
    brief = {}
    for entry in conditions:
        why = ": ".join(str(entry[key]) for key in ("reason", "message") if entry.get(key))
        state = str(entry.get("status", ""))
        brief[str(entry["type"])] = _Brief(f"{state} ({why})" if state and why else state or why)
    return {**content, "status": {**content["status"], "conditions": brief or None}}


def _described(change: FieldDiff) -> Iterator[str]:
    path, old, new = change
    if isinstance(old, list | None) and isinstance(new, list | None) and len(_json([old, new])) > _MAX_WHOLE_LIST:
        old_items, new_items = (dict.fromkeys(map(_json, items or ())) for items in (old, new))
        yield from (f"{path}: - {_cut(item)}" for item in old_items if item not in new_items)
        yield from (f"{path}: + {_cut(item)}" for item in new_items if item not in old_items)
    elif old is None and new is not None:
        yield f"{path}: {_cut(_json(new))}"
    elif not same_json(old, new):
        yield f"{path}: {_cut(_json(old))} -> {'(removed)' if new is None else _cut(_json(new))}"


def _json(value: Any) -> str:
    return value if isinstance(value, _Brief) else json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    return text if len(text) <= MAX_VALUE else text[: MAX_VALUE - 3] + "..."
