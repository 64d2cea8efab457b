"""Credentials from kubeconfig files or the Pod's service account, read by kubernetes-asyncio.

That library takes a third of a second to import, so this module is imported only when a connection opens. Its
exceptions can quote a kubeconfig, so their text is never passed on.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.incluster_config import SERVICE_TOKEN_FILENAME, InClusterConfigLoader
from kubernetes_asyncio.config.kube_config import ConfigNode, KubeConfigLoader

from trimtab.kubeapi.credentials import (
    Credentials,
    CredentialSource,
    authorization,
    proxy_from_environment,
    server_url,
    tls_context,
)
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.exec_plugin import run_exec_plugin

_REREAD_FILES = 60.0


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
    folder = Path(os.environ.get("TRIMTAB_SERVICE_ACCOUNT_DIR") or os.path.dirname(SERVICE_TOKEN_FILENAME))
    settings = Configuration()
    try:
        InClusterConfigLoader(str(folder / "token"), str(folder / "ca.crt"), False).load_and_set(settings)
        namespace = (folder / "namespace").read_text().strip()
    except (ConfigException, OSError) as error:
        raise ConfigError(
            f"cannot use the service account in {folder}: {str(error).rstrip('.')}. "
            "Set automountServiceAccountToken, or pass --kubeconfig"
        ) from None
    server = server_url(settings.host or "")
    return Credentials(
        server,
        tls_context(_read(settings.ssl_ca_cert), None, None),
        (authorization(settings.api_key["BearerToken"]),),
        namespace,
        proxy=proxy_from_environment(server),
        reload_at=time.monotonic() + _REREAD_FILES,
    )


class _Loader(KubeConfigLoader):
    async def load_from_exec_plugin(self) -> bool:
        return False  # the library's way of running one has no timeout and can deadlock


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
        except Exception as error:
            problem = str(error) if str(error).startswith("File does not exist") else "it is not a valid kubeconfig"
            raise ConfigError(f"{label}: {problem}. Check it with `kubectl config view`") from None

    async def _load(self) -> Credentials:
        merged = self._merge()
        # The context is pinned: `kubectl config use-context` must not move a running controller to another cluster.
        self._context = self._context or merged.get("current-context")
        contexts = {node.value["name"]: node.value["context"] for node in merged["contexts"]}
        if self._context not in contexts:
            wanted = f"no context {self._context}" if self._context else "no current-context"
            raise ConfigError(f"it has {wanted}. Pass --context with one of: {', '.join(contexts) or '(none)'}")
        context = contexts[self._context]
        settings = Configuration()
        await _Loader(merged, self._context, config_base_path=None).load_and_set(settings)
        server = server_url(settings.host or "")
        if self._server not in (None, server):
            raise ConfigError("its context now names another server. Restart to use that one")
        self._server = server

        user_node = next((node for node in merged["users"] if node.value["name"] == context.get("user")), None)
        user = (user_node.value.get("user") if user_node else None) or {}
        token = settings.api_key.get("BearerToken")
        ca, certificate, key = map(_read, (settings.ssl_ca_cert, settings.cert_file, settings.key_file))
        reload_at = time.monotonic() + _REREAD_FILES
        if user.get("exec") and not token:
            issued = await run_exec_plugin(user["exec"], Path(user_node.path).parent, server, ca)  # type: ignore[union-attr]
            token, reload_at = issued.token and f"Bearer {issued.token}", issued.reload_at()
            if issued.client_certificate_data:
                certificate, key = issued.client_certificate_data.encode(), issued.client_key_data.encode()
        return Credentials(
            server,
            tls_context(ca, certificate, key, settings.verify_ssl),
            (*([authorization(token)] if token else []), *_impersonation(user)),
            context.get("namespace") or "default",
            settings.tls_server_name,
            settings.proxy or proxy_from_environment(server),
            reload_at,
        )

    def _merge(self) -> dict[str, Any]:
        """As in client-go, the first file to set a name or the current context wins."""
        sections: dict[str, dict[str, ConfigNode]] = {"clusters": {}, "contexts": {}, "users": {}}
        current = None
        for file in self._files:
            for document in load_documents(file.read_bytes(), file.name):
                current = current or document.get("current-context")
                for section, entries in sections.items():
                    for entry in document.get(section) or []:
                        entries.setdefault(entry["name"], ConfigNode(section, entry, str(file.absolute())))
        return {"current-context": current} | {section: list(entries.values()) for section, entries in sections.items()}


def _read(path: str | None) -> bytes | None:
    return Path(path).read_bytes() if path else None


def _impersonation(user: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if user.get("as"):
        yield "Impersonate-User", user["as"]
    if user.get("as-uid"):
        yield "Impersonate-Uid", user["as-uid"]
    for group in user.get("as-groups") or []:
        yield "Impersonate-Group", group
    for name, values in (user.get("as-user-extra") or {}).items():
        for value in values:
            yield f"Impersonate-Extra-{quote(name, safe='')}", value
