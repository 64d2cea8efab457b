"""A kind as the server serves it, and its paths."""

import functools
from dataclasses import dataclass
from urllib.parse import quote

from trimtab.kubeapi.errors import Invalid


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
        path = root_path(self.api_version)
        if namespace and self.namespaced:
            path += f"/namespaces/{_segment(namespace)}"
        path += f"/{_segment(self.plural)}"
        if name is not None:
            path += f"/{_segment(name)}"
        return f"{path}/{_segment(subresource)}" if subresource else path


def root_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


@functools.lru_cache(maxsize=256)  # but for the name, a path is much like the last
def _segment(text: str) -> str:
    # The server decodes %2F before it routes, so escaping alone would not keep a name from becoming a path.
    if text in ("", ".", "..") or "/" in text:
        raise Invalid(f"{text[:80]!r} cannot be a name or namespace: it must not be empty, '.' or '..', or hold '/'")
    return quote(text, safe=":")
