"""JSON merge patches (RFC 7386), and the changes in them as people read them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from trimtab.kubeapi.redaction import holds_content, is_secret, redact, without_content


def merge_patch(stored: Mapping[str, Any], desired: Mapping[str, Any]) -> dict[str, Any]:
    """The smallest merge patch from `stored` to `desired`. Null is the same as absent."""
    patch: dict[str, Any] = {key: None for key, old in stored.items() if old is not None and desired.get(key) is None}
    for key, new in desired.items():
        old = stored.get(key)
        if new is old or new is None:
            continue
        if isinstance(new, dict) and isinstance(old, dict):
            if inner := merge_patch(old, new):
                patch[key] = inner
        elif not same_json(old, new):
            patch[key] = new
    return patch


def apply_merge_patch(stored: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(stored) if isinstance(stored, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = apply_merge_patch(result.get(key), value)
    return result


def same_json(left: Any, right: Any) -> bool:
    """Equality, except that `true` is not `1`."""
    if left != right:
        return False
    if isinstance(left, dict):
        for key, value in left.items():
            if not (type(value) is str or value is right[key] or same_json(value, right[key])):
                return False
        return True
    if isinstance(left, list):
        return all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


class FieldDiff(NamedTuple):
    """One field's value before and after, safe to show. None stands for absent."""

    path: str
    old: Any
    new: Any


_KEPT_BY_SERVER = frozenset(
    f"metadata.{name}" for name in ("resourceVersion", "generation", "managedFields", "uid", "creationTimestamp")
)


def changes(old: Mapping[str, Any] | None, new: Mapping[str, Any] | None) -> list[FieldDiff]:
    """The fields in which two states of an object differ, without the content of Secrets or the logins in URLs."""
    return list(_changes(old or {}, new or {}, "", in_secret=False, show=redact))


def _changes(old: Any, new: Any, path: str, *, in_secret: bool, show: Callable[[Any], Any]) -> Iterator[FieldDiff]:
    if path in _KEPT_BY_SERVER or same_json(old, new):
        return
    if isinstance(old, Mapping | None) and isinstance(new, Mapping | None) and (old or new):
        old, new = old or {}, new or {}
        in_secret = in_secret or is_secret(old) or is_secret(new)
        for key in sorted({*old, *new}):
            place = f"{path}.{key}" if path else key
            inner = without_content if in_secret and holds_content(key) else show
            yield from _changes(old.get(key), new.get(key), place, in_secret=in_secret, show=inner)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(*pair, f"{path}[{position}]", in_secret=in_secret, show=show)
    else:
        hide = without_content if in_secret and isinstance(old or new, list) and path.endswith("items") else show
        yield FieldDiff(path, hide(old), hide(new))
