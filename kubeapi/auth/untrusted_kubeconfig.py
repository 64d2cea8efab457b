"""Credentials from a kubeconfig that someone else wrote, such as one in a Secret.

It may hold only an https server and inline credentials: nothing that runs a program, reads a file, redirects the
traffic or turns verification off. A message names the field and never a value.
"""

from typing import Any

from trimtab.kubeapi.auth.credentials import (
    Credentials,
    authorization,
    inline_data,
    proxy_from_environment,
    server_name,
    server_url,
    tls_context,
)
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.errors import ConfigError

MAX_BYTES = 2**20
_REFUSED = (
    "exec",
    "auth-provider",
    "certificate-authority",
    "client-certificate",
    "client-key",
    "tokenFile",
    "proxy-url",
    "insecure-skip-tls-verify",
)


def untrusted_credentials(data: bytes, context_name: str | None = None) -> Credentials:
    """For the named context if the kubeconfig has it, else for its current one."""
    if len(data) > MAX_BYTES:
        raise ConfigError("the kubeconfig is larger than 1 MiB: keep only the context that is used")
    documents = load_documents(data, "the kubeconfig")
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise ConfigError("the kubeconfig is not one YAML mapping: correct it")
    config = documents[0]
    context = _entry(config, "context", context_name) or _entry(config, "context", config.get("current-context"))
    if not context:
        raise ConfigError("the kubeconfig's current-context names none of its contexts: correct it")
    cluster, user = _entry(config, "cluster", context.get("cluster")), _entry(config, "user", context.get("user"))
    for field in _REFUSED:
        if any(part.get(field) not in (None, "", False) for part in (cluster, user)):
            raise ConfigError(f"the kubeconfig uses {field}, which is refused: use inline credentials and TLS data")

    server = server_url(_text(cluster, "server"), ("https",))
    token = _text(user, "token").strip()
    certificate, key = _data(user, "client-certificate-data"), _data(user, "client-key-data")
    if not token and not (certificate and key):
        raise ConfigError("the kubeconfig's user needs a token, or client-certificate-data and client-key-data")
    return Credentials(
        server,
        tls_context(_data(cluster, "certificate-authority-data"), certificate, key),
        (authorization(f"Bearer {token}"),) if token else (),
        server_name=server_name(_text(cluster, "tls-server-name")),
        proxy=proxy_from_environment(server),
        alias="the kubeconfig's cluster",
    )


def _entry(config: dict[str, Any], section: str, name: object) -> dict[str, Any]:
    entries = config.get(f"{section}s")
    for entry in entries if name and isinstance(entries, list) else []:
        if isinstance(entry, dict) and entry.get("name") == name and isinstance(entry.get(section), dict):
            return dict(entry[section])
    return {}


def _text(part: dict[str, Any], field: str) -> str:
    value = part.get(field) or ""
    if not isinstance(value, str):
        raise ConfigError(f"the kubeconfig's {field} is not a string: correct it")
    return value


def _data(part: dict[str, Any], field: str) -> bytes | None:
    return inline_data(_text(part, field), field)
