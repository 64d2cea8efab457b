"""Our own credentials: where to look for them, and how a trusted kubeconfig's user logs in."""

import math
import os
import time
from pathlib import Path

from trimtab.kubeapi.auth.addresses import proxy_from_environment, proxy_url, server_name, server_url
from trimtab.kubeapi.auth.credentials import REREAD_FILES, Credentials, CredentialSource, inline_data, tls_context
from trimtab.kubeapi.auth.exec_plugin import run_exec_plugin
from trimtab.kubeapi.auth.kubeconfig import Cluster, Context, Kubeconfig, User
from trimtab.kubeapi.auth.oidc import MARGIN, OidcLogin
from trimtab.kubeapi.auth.service_account import load_service_account
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log


def find_credentials(path: str | Path | None, context: str | None) -> CredentialSource:
    """The first of: the path, `KUBECONFIG`, the Pod's service account, `~/.kube/config`."""
    if path is not None:
        return _KubeconfigFiles([Path(path).expanduser()], context).load
    if listed := [Path(entry).expanduser() for entry in os.environ.get("KUBECONFIG", "").split(os.pathsep) if entry]:
        return _KubeconfigFiles([file for file in listed if file.exists()] or listed, context).load
    if os.environ.get("KUBERNETES_SERVICE_HOST") and context is None:
        return load_service_account
    if (default := Path.home() / ".kube" / "config").exists():
        return _KubeconfigFiles([default], context).load
    raise ConfigError(
        "no kubeconfig found: pass --kubeconfig or set KUBECONFIG. To work without a cluster: trimtab dev"
    )


class _KubeconfigFiles:
    def __init__(self, files: list[Path], context: str | None) -> None:
        self._files = [file.absolute() for file in files]
        self._context = context
        self._server: str | None = None
        self._oidc = OidcLogin()

    async def load(self) -> Credentials:
        label = "the kubeconfig " + os.pathsep.join(map(str, self._files))
        try:
            return await self._load()
        except ConfigError as error:
            raise ConfigError(f"{label}: {error}") from None
        except OSError as error:
            raise ConfigError(f"{label}: cannot read {error.filename}: {error.strerror}. Check the path") from None
        except ValueError:  # such as a NUL in a path, or a token file that is not text
            raise ConfigError(f"{label}: a path, an argument or a token in it is not valid. Correct it") from None

    async def _load(self) -> Credentials:
        config = Kubeconfig([(file, file.read_bytes()) for file in self._files], show_names=True)
        # The context is pinned: `kubectl config use-context` must not move a running controller to another cluster.
        self._context = self._context or config.current_context
        context = config.context(self._context)
        entry = config.entry("cluster", context.cluster)
        cluster = entry.read(Cluster)
        # As for kubectl, an address with no scheme means http.
        server = server_url(cluster.server if "://" in cluster.server else f"http://{cluster.server}")
        if self._server not in (None, server):
            raise ConfigError("its context now names another server. Restart to use that one")
        self._server = server
        if server.startswith("http://"):
            return _without_login(config, context, cluster, server)
        cluster.check()
        ca = _pem(cluster, "certificate-authority", entry.file.parent)
        return await self._logged_in(config, context, cluster, server, ca)

    async def _logged_in(
        self, config: Kubeconfig, context: Context, cluster: Cluster, server: str, ca: bytes | None
    ) -> Credentials:
        entry = config.entry("user", context.user)
        user, folder = entry.read(User), entry.file.parent
        user.check()
        certificate = _pem(user, "client-certificate", folder)
        key = _pem(user, "client-key", folder) if user.has_certificate else None
        token, reload_at, expires_at = _static_token(user, folder), time.monotonic() + REREAD_FILES, math.inf
        # As in client-go, a token or a password that is written down goes before one that must be fetched.
        if user.auth_provider and not (token or user.username):
            token, lifetime = await self._oidc.id_token(entry)
            expires_at = time.monotonic() + lifetime
            reload_at = min(reload_at, expires_at - MARGIN)
        elif user.exec and not (token or user.username or certificate):
            issued = await run_exec_plugin(user.exec, folder, cluster, ca)
            token, (reload_at, expires_at) = issued.token or "", issued.deadlines()
            certificate, key = issued.certificate_and_key()
        if not (token.strip() or user.username or certificate):
            raise ConfigError(
                f"its user {context.user} has no credentials. Give it a token, tokenFile, client-certificate or exec, "
                "and check their spelling"
            )
        return Credentials(
            server,
            tls_context(ca, certificate, key, not cluster.insecure_skip_tls_verify),
            user.headers(token),
            context.namespace or "default",
            server_name(cluster.tls_server_name),
            _proxy(cluster, server),
            reload_at,
            expires_at=expires_at,
        )


def _without_login(config: Kubeconfig, context: Context, cluster: Cluster, server: str) -> Credentials:
    """Over plain HTTP, as to `kubectl proxy`, kubectl sends no credentials and runs no plug-in."""
    user = config.entry("user", context.user).read(User) if context.user else User()
    user.check()
    if user.token or user.token_file or user.username or user.has_certificate or user.exec or user.auth_provider:
        Log().warning(
            "Credentials are not sent over plain HTTP. To use them, start the address with https://", server=server
        )
    tls, namespace = tls_context(None, None, None), context.namespace or "default"
    return Credentials(server, tls, user.impersonation(), namespace, proxy=_proxy(cluster, server))


def _proxy(cluster: Cluster, server: str) -> str | None:
    return proxy_url(cluster.proxy_url, "proxy-url") or proxy_from_environment(server)


def _pem(part: Cluster | User, field: str, folder: Path) -> bytes | None:
    path, data = (getattr(part, name.replace("-", "_")) for name in (field, f"{field}-data"))
    if not path:
        return inline_data(data, f"{field}-data")
    if content := (folder / path).read_bytes():
        return bytes(content)
    # An empty authority would mean the system's, which the kubeconfig did not ask for.
    raise ConfigError(f"its {field} {path} is empty. Replace it")


def _static_token(user: User, folder: Path) -> str:
    """As in client-go, the file goes first, since it is the one that is rotated."""
    try:
        return (user.token_file and (folder / user.token_file).read_text("utf-8-sig").strip()) or user.token
    except OSError:
        if user.token:
            return user.token
        raise
