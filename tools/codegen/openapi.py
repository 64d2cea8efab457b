"""The kinds that an API server describes under `/openapi/v3`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import field

from trimtab.kubeapi import ApiError, Client, ConfigError, NotFound, Unreachable
from trimtab.kubeapi.resources import API_VERSION, Kind, plural_of
from trimtab.tools.codegen.schema import GroupVersionKind, KindSchema, Schema

_RESOURCE_PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?P<namespace>/namespaces/\{namespace\})?"
    r"/(?P<plural>[^/]+)(?:/\{name\}(?P<subresource>/[^/]+)?)?"
)


class _Operation(msgspec.Struct):
    kind: GroupVersionKind | None = field(default=None, name="x-kubernetes-group-version-kind")


class _Path(msgspec.Struct):
    get: _Operation | None = None
    post: _Operation | None = None


class _Components(msgspec.Struct):
    schemas: dict[str, Schema] = {}


class _Document(msgspec.Struct):
    paths: dict[str, _Path]
    components: _Components


class OpenApi:
    """The documents of one or more API groups, taken together."""

    def __init__(self, documents: Iterable[bytes]) -> None:
        self.schemas: dict[str, Schema] = {}
        self._paths: dict[str, _Path] = {}
        for raw in documents:
            try:
                document = msgspec.json.decode(raw, type=_Document)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise ConfigError(f"the server's OpenAPI is unreadable: {error}. Give the CRD's file instead") from None
            for name, keywords in msgspec.json.decode(raw)["components"].get("schemas", {}).items():
                added_by_server = ("x-kubernetes-group-version-kind", "x-kubernetes-selectable-fields")
                document.components.schemas[name].remember(
                    {k: v for k, v in keywords.items() if k not in added_by_server}
                )
            self.schemas |= document.components.schemas
            self._paths |= document.paths

    def kinds(self, api_version: str) -> list[KindSchema]:
        """The kinds of an API version by name, including those that only a subresource serves, such as Scale."""
        served = dict(self._served(api_version, subresources=True)) | dict(self._served(api_version))
        found = [
            KindSchema(served[declared], schema, component)
            for component, schema in self.schemas.items()
            for declared in schema.kinds
            if declared in served
        ]
        return sorted(found, key=lambda entry: entry.kind.name)

    def _served(self, api_version: str, *, subresources: bool = False) -> Iterator[tuple[GroupVersionKind, Kind]]:
        # A namespaced kind also has a path for all namespaces, so the namespaced paths come last, and win.
        for path in sorted(self._paths, key=lambda path: "{namespace}" in path):
            match = _RESOURCE_PATH.fullmatch(path)
            operation = self._paths[path].get or self._paths[path].post
            declared = operation.kind if operation else None
            if not (match and declared and declared.api_version == api_version):
                continue
            if bool(match["subresource"]) == subresources:
                plural = plural_of(declared.kind) if subresources else match["plural"]
                yield declared, Kind(api_version, declared.kind, plural, namespaced=bool(match["namespace"]))


async def fetch_openapi(api_versions: Iterable[str], kubeconfig: Path | None, context: str | None = None) -> OpenApi:
    async with Client.from_kubeconfig(kubeconfig, context=context) as client:
        return OpenApi([await _fetch_document(client, api_version) for api_version in api_versions])


async def _fetch_document(client: Client, api_version: str) -> bytes:
    cure = "Give a GROUP/VERSION that `kubectl api-versions` lists"
    if not API_VERSION.fullmatch(api_version):
        raise ConfigError(f"{api_version!r} is no API version. {cure}")
    try:
        return await client.request("GET", f"/openapi/v3/{'apis' if '/' in api_version else 'api'}/{api_version}")
    except NotFound:
        raise ConfigError(f"the cluster does not serve {api_version}. {cure}") from None
    except (ApiError, Unreachable) as error:
        raise ConfigError(
            f"cannot read the cluster's OpenAPI: {error}. Check --kubeconfig and --context, or give the CRD's file"
        ) from None
