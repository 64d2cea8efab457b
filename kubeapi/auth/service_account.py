"""Credentials from the Pod's service account, whose token the kubelet replaces."""

import os
import time
from pathlib import Path

from trimtab.kubeapi.auth.addresses import proxy_from_environment, server_url
from trimtab.kubeapi.auth.credentials import REREAD_FILES, Credentials, authorization, tls_context
from trimtab.kubeapi.errors import ConfigError

_SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"


async def load_service_account() -> Credentials:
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
        reload_at=time.monotonic() + REREAD_FILES,
    )
