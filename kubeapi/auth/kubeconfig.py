"""The one kubeconfig parser. It chooses a context and checks its cluster and user as client-go does.

It reads no file and runs nothing. No message quotes a value, and for an untrusted kubeconfig none quotes a name.
"""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from trimtab.kubeapi.auth.credentials import authorization
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.errors import ConfigError

T = TypeVar("T")

EXEC_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")


class Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Extension(msgspec.Struct):
    name: str = ""
    extension: Any = None


class Cluster(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False  # only for a plug-in to know: we never ask for compression
    extensions: list[_Extension] = []

    def check(self) -> None:
        _at_most_one("cluster", self, "certificate-authority", "certificate-authority-data")
        for authority in ("certificate-authority", "certificate-authority-data"):
            _at_most_one("cluster", self, authority, "insecure-skip-tls-verify")


class _Variable(msgspec.Struct):
    name: str
    value: str | int | float = ""


class ExecPlugin(msgspec.Struct, rename="camel"):
    api_version: str
    command: str
    args: list[str | int | float] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    provide_cluster_info: bool = False
    interactive_mode: str | None = None


class AuthProvider(msgspec.Struct):
    name: str = ""
    config: dict[str, str | None] | None = None


class User(msgspec.Struct, rename="kebab"):
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    auth_provider: AuthProvider | None = None
    exec: ExecPlugin | None = None
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    as_user: str = msgspec.field(name="as", default="")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}

    def __repr__(self) -> str:
        return "<a kubeconfig's user>"

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    def check(self) -> None:
        for token in ("token", "token-file"):
            _at_most_one("user", self, token, "username")
        _at_most_one("user", self, "token", "password")
        _at_most_one("user", self, "exec", "auth-provider")
        if self.has_certificate:
            _at_most_one("user", self, "client-certificate", "client-certificate-data")
            _at_most_one("user", self, "client-key", "client-key-data")
            if not (self.client_key or self.client_key_data):
                raise ConfigError("the user has a client certificate and no key: add client-key or client-key-data")
        if (self.as_uid or self.as_groups or self.as_user_extra) and not self.as_user:
            raise ConfigError("the user has as-uid, as-groups or as-user-extra without `as`: name a user to act as")
        if self.exec and self.exec.api_version not in EXEC_VERSIONS:
            raise ConfigError(f"the user's exec.apiVersion is not {' or '.join(EXEC_VERSIONS)}: update the plug-in")
        if self.auth_provider and self.auth_provider.name != "oidc":
            raise ConfigError(
                "the user's auth-provider is not oidc, the only one that kubectl still has: use an exec plug-in, "
                "such as gke-gcloud-auth-plugin or kubelogin"
            )

    def headers(self, token: str) -> tuple[tuple[str, str], ...]:
        """Who we are, by the token or else the password, and whom we act as."""
        login = [authorization(f"Bearer {token.strip()}")] if token.strip() else []
        if self.username and not login:
            login = [authorization("Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode())]
        return (*login, *self.impersonation())

    def impersonation(self) -> tuple[tuple[str, str], ...]:
        headers = [("Impersonate-User", self.as_user), ("Impersonate-Uid", self.as_uid)]
        headers += [("Impersonate-Group", group) for group in self.as_groups]
        for name, values in self.as_user_extra.items():
            headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
        if not all(value.isprintable() for _, value in headers):
            raise ConfigError("`as` or one of its companions holds a control character. Remove it")
        if self.as_user.isspace():  # the server would trim it to nothing, and grant the token's own rights
            raise ConfigError("`as` is blank: name a user to act as, or remove it")
        return tuple((name, value) for name, value in headers if value)


def _at_most_one(section: str, part: Cluster | User, *fields: str) -> None:
    if all(getattr(part, field.replace("-", "_")) for field in fields):
        raise ConfigError(f"the {section} has both {' and '.join(fields).replace('-file', 'File')}: remove one")


class Entry(NamedTuple):
    """A cluster, context or user as it was written."""

    section: str
    name: str
    fields: Mapping[str, Any]  # without the null ones
    file: Path  # which its relative paths start from

    def read(self, model: type[T]) -> T:
        try:
            return msgspec.convert(self.fields, model)
        except msgspec.ValidationError as error:  # it names the field and the types, and no value
            raise ConfigError(f"the {self.section} is not valid: {error}. Correct it") from None


class Kubeconfig:
    """One or more files. As in client-go, the first to set a name or the current context wins."""

    def __init__(self, files: Sequence[tuple[Path, bytes]], *, show_names: bool, max_nodes: int | None = None) -> None:
        self.current_context = ""
        self._show_names = show_names
        self._entries: dict[str, dict[str, Entry]] = {"cluster": {}, "context": {}, "user": {}}
        for file, data in files:
            document = read_document(data, file.name, max_nodes)
            self.current_context = self.current_context or str(document.get("current-context") or "")
            for section, entries in self._entries.items():
                self._entries[section] = _entries_of(document, section, file) | entries

    @property
    def context_names(self) -> list[str]:
        return sorted(self._entries["context"])

    def context(self, name: str | None) -> Context:
        """The named context, or else the current one."""
        if entry := self._entries["context"].get(name or self.current_context):
            return entry.read(Context)
        if self._show_names:
            wanted = f"context {name or self.current_context}" if name or self.current_context else "current-context"
            raise ConfigError(f"it has no {wanted}. Pass --context with one of: {_listed(self.context_names)}")
        if name:
            raise ConfigError(f"the kubeconfig has no context {name[:100]!r}: name one that it has")
        raise ConfigError("the kubeconfig's current-context names none of its contexts: correct it")

    def entry(self, section: str, name: str) -> Entry:
        """The cluster or the user that a context names."""
        if entry := self._entries[section].get(name):
            return entry
        if self._show_names:
            wanted = f"{section} {name}".strip()
            raise ConfigError(f"it has no {wanted}. Make the context name one of: {_listed(self._entries[section])}")
        raise ConfigError(f"the kubeconfig's context names none of its {section}s: correct it")


def read_document(data: bytes, source: str, max_nodes: int | None = None) -> dict[str, Any]:
    """As for kubectl, only the first document of a file counts."""
    document: object = next(iter(load_documents(data, source, max_nodes=max_nodes)), {})
    if not isinstance(document, dict):
        raise ConfigError("it is not a valid kubeconfig. Check it with `kubectl config view`")
    return document


def _entries_of(document: Mapping[str, Any], section: str, file: Path) -> dict[str, Entry]:
    listed, entries = document.get(f"{section}s") or [], {}
    for item in listed if isinstance(listed, list) else [None]:
        if not (isinstance(item, dict) and isinstance(fields := item.get(section) or {}, dict)):
            raise ConfigError(f"it is not a valid kubeconfig: give each of its {section}s a name and a {section}")
        if (name := str(item.get("name", ""))) in entries:
            raise ConfigError(f"two of its {section}s have the same name: remove one")
        entries[name] = Entry(section, name, {key: value for key, value in fields.items() if value is not None}, file)
    return entries


def _listed(names: Sequence[str] | Mapping[str, object]) -> str:
    return ", ".join(sorted(names)) or "(none)"
