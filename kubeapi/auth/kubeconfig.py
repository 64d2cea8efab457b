"""Credentials from kubeconfig files or the Pod's service account.

kubernetes-asyncio runs auth-providers. Importing any part of it loads all its generated models, so it is imported only
for a user who has one. It is not given the TLS settings: it would leave keys in temporary files, and take
`insecure-skip-tls-verify: "false"` for true. Its exceptions can quote a kubeconfig, so their text is never passed on.
"""

import base64
import os
import time
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from trimtab.kubeapi.auth.credentials import (
    Credentials,
    CredentialSource,
    authorization,
    inline_data,
    proxy_from_environment,
    proxy_url,
    server_name,
    server_url,
    tls_context,
)
from trimtab.kubeapi.auth.exec_plugin import ExecPlugin, run_exec_plugin
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.errors import ConfigError

T = TypeVar("T")

_REREAD_FILES = 60.0
_SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"


def find_credentials(path: str | Path | None, context: str | None) -> CredentialSource:
    """The first of: the path, `KUBECONFIG`, the Pod's service account, `~/.kube/config`."""
    if path is not None:
        return _Kubeconfig([Path(path).expanduser()], context).load
    if listed := [Path(entry).expanduser() for entry in os.environ.get("KUBECONFIG", "").split(os.pathsep) if entry]:
        return _Kubeconfig([file for file in listed if file.exists()] or listed, context).load
    if os.environ.get("KUBERNETES_SERVICE_HOST") and context is None:
        return _load_service_account
    if (default := Path.home() / ".kube" / "config").exists():
        return _Kubeconfig([default], context).load
    raise ConfigError(
        "no kubeconfig found: pass --kubeconfig or set KUBECONFIG. To work without a cluster: trimtab dev"
    )


async def _load_service_account() -> Credentials:
    folder = Path(os.environ.get("TRIMTAB_SERVICE_ACCOUNT_DIR") or _SERVICE_ACCOUNT_DIR)
    problem, cure = (
        f"cannot use the service account in {folder}",
        "Set automountServiceAccountToken, or pass --kubeconfig",
    )
    try:
        token, ca, namespace = ((folder / name).read_bytes().strip() for name in ("token", "ca.crt", "namespace"))
    except OSError as error:
        raise ConfigError(f"{problem}: cannot read {Path(error.filename).name}. {cure}") from None
    if not (token and ca):
        raise ConfigError(f"{problem}: its token or its ca.crt is empty. {cure}")
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    server = server_url(f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}")
    return Credentials(
        server,
        tls_context(ca, None, None),
        (authorization(f"Bearer {token.decode(errors='replace')}"),),
        namespace.decode(errors="replace"),
        proxy=proxy_from_environment(server),
        reload_at=time.monotonic() + _REREAD_FILES,
    )


class _Context(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Cluster(msgspec.Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""


class _User(msgspec.Struct, rename="kebab"):
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    auth_provider: dict[str, Any] = {}
    exec: ExecPlugin | None = None
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    as_user: str = msgspec.field(name="as", default="")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Merged:
    """As in client-go, the first file to set a name or the current context wins."""

    def __init__(self, files: list[Path]) -> None:
        self.current_context = ""
        self._entries: dict[str, dict[str, tuple[dict[str, Any], Path]]] = {"cluster": {}, "context": {}, "user": {}}
        for file in files:
            for document in load_documents(file.read_bytes(), file.name):
                self.current_context = self.current_context or str(document.get("current-context") or "")
                for section, entries in self._entries.items():
                    for entry in document.get(f"{section}s") or []:
                        entries.setdefault(str(entry["name"]), (entry.get(section) or {}, file.absolute().parent))

    def entry(self, section: str, name: str, model: type[T]) -> tuple[T, Path]:
        """With the folder that its paths start from."""
        entries = self._entries[section]
        if name not in entries:
            wanted = f"{section} {name}" if name else "current-context" if section == "context" else "cluster"
            cure = "Pass --context with" if section == "context" else "Make the context name"
            raise ConfigError(f"it has no {wanted}. {cure} one of: {', '.join(entries) or '(none)'}")
        content, folder = entries[name]
        try:
            return msgspec.convert({key: value for key, value in content.items() if value is not None}, model), folder
        except msgspec.ValidationError as error:  # it names the field and the types, and no value
            raise ConfigError(f"the {section} {name} is not valid: {error}. Correct it") from None


class _Kubeconfig:
    def __init__(self, files: list[Path], context: str | None) -> None:
        self._files = files
        self._context = context
        self._server: str | None = None

    async def load(self) -> Credentials:
        label = "the kubeconfig " + os.pathsep.join(map(str, self._files))
        try:
            return await self._load()
        except ConfigError as error:
            raise ConfigError(f"{label}: {error}") from None
        except OSError as error:
            raise ConfigError(f"{label}: cannot read {error.filename}: {error.strerror}. Check the path") from None
        except Exception:
            raise ConfigError(f"{label}: it is not a valid kubeconfig. Check it with `kubectl config view`") from None

    async def _load(self) -> Credentials:
        merged = _Merged(self._files)
        # The context is pinned: `kubectl config use-context` must not move a running controller to another cluster.
        self._context = self._context or merged.current_context
        context, _ = merged.entry("context", self._context, _Context)
        cluster, cluster_folder = merged.entry("cluster", context.cluster, _Cluster)
        user, folder = merged.entry("user", context.user, _User) if context.user else (_User(), Path())
        server = server_url(cluster.server if "://" in cluster.server else f"https://{cluster.server}")
        if self._server not in (None, server):
            raise ConfigError("its context now names another server. Restart to use that one")
        self._server = server

        ca = _pem(cluster, "certificate-authority", cluster_folder)
        certificate, key = _pem(user, "client-certificate", folder), _pem(user, "client-key", folder)
        token, reload_at = await _token(user, folder), time.monotonic() + _REREAD_FILES
        if user.exec and not token:
            issued = await run_exec_plugin(user.exec, folder, server, ca)
            token, reload_at = issued.token and f"Bearer {issued.token}", issued.reload_at()
            if issued.client_certificate_data:
                certificate, key = issued.client_certificate_data.encode(), issued.client_key_data.encode()
        return Credentials(
            server,
            tls_context(ca, certificate, key, not cluster.insecure_skip_tls_verify),
            (*([authorization(token)] if token else []), *_impersonation(user)),
            context.namespace or "default",
            server_name(cluster.tls_server_name),
            proxy_url(cluster.proxy_url, "proxy-url") or proxy_from_environment(server),
            reload_at,
        )


def _pem(part: _Cluster | _User, field: str, folder: Path) -> bytes | None:
    path, data = (getattr(part, name.replace("-", "_")) for name in (field, f"{field}-data"))
    return (folder / path).read_bytes() if path and not data else inline_data(data, f"{field}-data")


async def _token(user: _User, folder: Path) -> str:
    """The value of the Authorization header, if the user has one without a plug-in."""
    if user.auth_provider:
        return await _provider_token(user.auth_provider)
    # As in client-go, the file goes first: it is the one that is rotated.
    if token := (folder / user.token_file).read_text("utf-8-sig") if user.token_file else user.token:
        return f"Bearer {token}"
    if user.username and user.password:
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    return ""


async def _provider_token(provider: dict[str, Any]) -> str:
    from kubernetes_asyncio.client import Configuration
    from kubernetes_asyncio.config.kube_config import KubeConfigLoader

    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"name": "only"}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
    }
    settings = Configuration()
    try:
        await KubeConfigLoader(config, "only").load_and_set(settings)
    except Exception:
        raise ConfigError("its auth-provider gave no token. Log in again") from None
    return str(settings.api_key.get("BearerToken", ""))


def _impersonation(user: _User) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for name, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    if not all(value.isprintable() for _, value in headers):
        raise ConfigError("`as` or one of its companions holds a control character. Remove it")
    return [(name, value) for name, value in headers if value]
