"""Where two OpenAPI schemas differ, field by field."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from trimtab.kubeapi.codec import Json

PROSE = frozenset({"description", "title", "example", "externalDocs"})
_UNORDERED = ("required", "enum")


class Difference(NamedTuple):
    path: str  # `spec.pages[*].name`, or empty for the root
    keyword: str  # empty if only one of the schemas has the field


def differences(one: Json, other: Json, path: str = "", *, ignore: Collection[str] = PROSE) -> Iterator[Difference]:
    """Each keyword that is not the same in both. By default, those that only describe a field do not count."""
    for keyword in dict.fromkeys((*one, *other)):
        left, right = one.get(keyword), other.get(keyword)
        if keyword == "properties":
            left, right = left or {}, right or {}
            for name in dict.fromkeys((*left, *right)):
                if name in left and name in right:
                    yield from differences(left[name], right[name], child_path(path, name), ignore=ignore)
                else:
                    yield Difference(child_path(path, name), "")
        elif keyword in ("items", "additionalProperties") and isinstance(left, dict) and isinstance(right, dict):
            yield from differences(left, right, f"{path}[*]", ignore=ignore)
        elif keyword in _UNORDERED:
            if sorted(map(repr, left or ())) != sorted(map(repr, right or ())):
                yield Difference(path, keyword)
        elif keyword not in ignore and left != right:
            yield Difference(path, keyword)


def child_path(path: str, name: str) -> str:
    name = name if name.isprintable() else ascii(name)  # it ends up on a terminal
    return f"{path}.{name}" if path else name
