"""One API server as a process shares it: the transport with its chain, and discovery."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.auth.credentials import CredentialCache, Credentials, CredentialSource
from trimtab.kubeapi.auth.finding import find_credentials
from trimtab.kubeapi.chain import JSON, Link, Request
from trimtab.kubeapi.codec import document_of
from trimtab.kubeapi.discovery import Discovery
from trimtab.kubeapi.errors import KindNotServed, NotFound
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.resources import Key, Object, Resource, Unstructured, key_of, kind_of
from trimtab.kubeapi.server_warnings import ServerWarnings
from trimtab.kubeapi.stored import Projection, Stored, to_stored
from trimtab.kubeapi.transport import Transport
from trimtab.kubeapi.writes import Manifest, Verb, Write, WriteResult, split_answer

# The server reads an apply as YAML, which refuses these characters or takes them for line breaks.
_NOT_PLAIN_IN_YAML = re.compile("[\\x7f-\\x9f\\u2028\\u2029\\ufeff\\ufffe\\uffff]")


@dataclass(slots=True)
class _Context:
    """What the kubeconfig says, which is known once the connection is entered."""

    server: str = ""
    namespace: str = "default"


@dataclass(slots=True, repr=False, eq=False)
class Connection:
    transport: Transport
    discovery: Discovery
    _context: _Context
    field_manager: str = "trimtab"
    own_namespace: str | None = None  # in place of the kubeconfig's
    _is_branch: bool = False

    @classmethod
    def of(cls, credentials: CredentialCache) -> Self:
        transport = Transport(credentials, [ServerWarnings()])
        return cls(transport, Discovery(transport), _Context())

    @classmethod
    def from_kubeconfig(cls, path: str | Path | None, context: str | None) -> Self:
        source: CredentialSource | None = None

        async def load() -> Credentials:
            nonlocal source
            source = source or find_credentials(path, context)
            return await source()

        return cls.of(CredentialCache(load))

    @classmethod
    def from_credentials(cls, credentials: Credentials) -> Self:
        async def load() -> Credentials:
            return credentials

        connection = cls.of(CredentialCache(load))
        connection._context = _Context(credentials.server, credentials.namespace)
        return connection

    def add(self, *links: Link) -> None:
        """Put links round the chain, for this connection and for the branches that are made from now on."""
        self.transport.links[:0] = links

    def branch(
        self,
        *links: Link,
        lane: str | None = None,
        field_manager: str | None = None,
        namespace: str | None = None,
        without: type[Link] | tuple[type[Link], ...] = (),
    ) -> "Connection":
        """The same server for one user, with further links. To leave a branch's `async with` closes nothing."""
        trunk = self.transport
        chain = [*links, *(link for link in trunk.links if not isinstance(link, without))]
        transport = Transport(
            trunk.credentials, chain, trunk.lane if lane is None else lane, trunk.max_response_bytes, trunk.pools
        )
        own_namespace = self.own_namespace if namespace is None else namespace
        manager = field_manager or self.field_manager
        return Connection(transport, self.discovery, self._context, manager, own_namespace, True)

    @property
    def server(self) -> str:
        return self._context.server

    @property
    def namespace(self) -> str:
        return self._context.namespace if self.own_namespace is None else self.own_namespace

    async def __aenter__(self) -> Self:
        credentials = await self.transport.credentials.get()
        self._context.server, self._context.namespace = credentials.server, credentials.namespace
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._is_branch:
            await self.transport.close()

    async def resource_of(self, subject: type[Any] | Manifest) -> ApiResource:
        kind = kind_of(subject)
        document = document_of(subject)
        api_version = document.content.get("apiVersion", kind.api_version) if document else kind.api_version
        return await self.discovery.resolve(api_version, kind.name)

    def namespace_for(self, resource: ApiResource, namespace: str | None) -> str:
        if not resource.namespaced:
            return ""
        if not (namespace := self.namespace if namespace is None else namespace):
            raise ValueError(f"{resource.kind} is namespaced, and there is no namespace to default to: name one")
        return namespace

    async def get(self, resource: ApiResource, key: Key, projection: Projection) -> Stored:
        try:
            body = (await self.transport.send(Request("GET", resource.path(*key), reads=(resource, key)))).body
        except NotFound as error:
            self._check_served(resource, error)
            raise
        return to_stored(split_answer(body), resource.api_version, resource.kind, projection)

    async def prepare(self, verb: Verb, obj: Manifest, *, dry_run: bool = False) -> Write:
        resource = await self.resource_of(obj)
        namespace, name = key_of(obj)
        key = Key(self.namespace_for(resource, namespace or None), name)
        uid = obj.metadata.uid if isinstance(obj, Resource) else (obj.get("metadata") or {}).get("uid", "")
        document = document_of(obj) if verb != "create" else None
        before = document.raw if document else None
        return Write(verb, resource, key, model_of(obj), self.field_manager, "", dry_run, before, uid)

    async def send(self, write: Write, method: str, body: Any, content_type: str = JSON) -> WriteResult:
        name = None if write.verb == "create" and not write.subresource else write.key.name
        target = write.resource.path(write.key.namespace, name, write.subresource)
        encoded = msgspec.json.encode(body)
        if write.verb == "apply" and (not encoded.isascii() or b"\x7f" in encoded):
            encoded = _NOT_PLAIN_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded.decode()).encode()
        request = Request(method, target, encoded, content_type, mutates=True, write=write)
        request.sends_secret = write.resource.group_kind == ("", "Secret")
        try:
            result = (await self.transport.send(request)).result
        except NotFound as error:
            if write.subresource in ("", "status"):
                self._check_served(write.resource, error)
            raise
        assert result is not None
        return result

    def _check_served(self, resource: ApiResource, error: NotFound) -> None:
        """A version that is no longer served answers 404 too, which must not be taken for the object's absence."""
        if meaning_of(error) is Meaning.UNKNOWN_PATH:
            self.discovery.forget(resource.api_version)
            raise KindNotServed(f"the API server no longer serves {resource.kind} in {resource.api_version}") from None


def model_of(obj: Manifest) -> type[Object]:
    return type(obj) if isinstance(obj, Resource | Unstructured) else Unstructured
