"""A kind as the server serves it, and its paths."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote

from trimtab.kubeapi.errors import Invalid
from trimtab.kubeapi.resources import API_VERSION, Key

_PLAIN = re.compile(r"[-.a-z0-9]+")


@dataclass(frozen=True)
class ApiResource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    has_status: bool = False

    @functools.cached_property
    def group_kind(self) -> tuple[str, str]:
        return self.api_version.rpartition("/")[0], self.kind

    def path(self, namespace: str = "", name: str | None = None, subresource: str = "") -> str:
        path = _collection_path(self.api_version, namespace if self.namespaced else "", self.plural)
        if name is not None:
            path += f"/{_segment(name)}"
        return f"{path}/{_segment(subresource)}" if subresource else path


PODS = ApiResource("v1", "Pod", "pods", namespaced=True, has_status=True)


class NamedPath(NamedTuple):
    api_version: str
    plural: str
    key: Key  # with no name for a collection
    subresource: str


def parse_path(path: str) -> NamedPath | None:
    """None unless it leads to objects."""
    parts = [unquote(part) for part in path.split("/")[1:]]
    root = 2 if parts[:1] == ["api"] else 3
    api_version, rest, namespace = "/".join(parts[1:root]), parts[root:], ""
    if not path.startswith(("/api/", "/apis/")) or not rest or any(part in ("", ".", "..") for part in parts):
        return None
    if any("/" in part for part in parts[: root + 4]) or not API_VERSION.fullmatch(api_version):
        return None
    if rest[0] == "namespaces" and len(rest) > 2 and rest[2] not in ("status", "finalize"):
        _, namespace, *rest = rest
    return NamedPath(api_version, rest[0], Key(namespace, "".join(rest[1:2])), "/".join(rest[2:]))


def root_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


@functools.lru_cache(maxsize=1024)
def _collection_path(api_version: str, namespace: str, plural: str) -> str:
    scope = f"/namespaces/{_segment(namespace)}" if namespace else ""
    return f"{root_path(api_version)}{scope}/{_segment(plural)}"


def _segment(text: str) -> str:
    # The server decodes %2F before it routes, so escaping alone would not keep a name from becoming a path.
    if text in ("", ".", "..") or "/" in text:
        raise Invalid(f"{text[:80]!r} cannot be a name or namespace: it must not be empty, '.' or '..', or hold '/'")
    return text if _PLAIN.fullmatch(text) else quote(text, safe=":")
