"""Credentials from a kubeconfig that someone else wrote, such as one in a Secret.

It may hold only an https server and inline credentials: nothing that runs a program, reads a file, redirects the
traffic or turns verification off. A message names the field and never a value.
"""

from pathlib import Path

from trimtab.kubeapi.auth.addresses import proxy_from_environment, server_name, server_url
from trimtab.kubeapi.auth.credentials import Credentials, inline_data, tls_context
from trimtab.kubeapi.auth.kubeconfig import Cluster, Entry, Kubeconfig, User
from trimtab.kubeapi.errors import ConfigError

MAX_BYTES = 2**20
MAX_NODES = 20_000  # some 700 contexts; it is parsed on the event loop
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
_USED = (
    *("server", "certificate-authority-data", "tls-server-name"),
    *("token", "client-certificate-data", "client-key-data"),
    *("as", "as-uid", "as-groups", "as-user-extra"),
)


def context_names(kubeconfig: bytes) -> list[str]:
    """The sorted names of a kubeconfig's contexts. Raises ConfigError if it is no kubeconfig, or is over 1 MiB."""
    return _parse(kubeconfig).context_names


def untrusted_credentials(data: bytes, context_name: str | None = None) -> Credentials:
    """For the named context, which the kubeconfig must have, or else for its current one."""
    config = _parse(data)
    context = config.context(context_name)
    cluster = _harmless(config.entry("cluster", context.cluster)).read(Cluster)
    user = _harmless(config.entry("user", context.user)).read(User)
    user.check()
    server = server_url(cluster.server, ("https",))
    if not (user.token.strip() or user.has_certificate):
        raise ConfigError("the kubeconfig's user needs a token, or client-certificate-data and client-key-data")
    certificate = inline_data(user.client_certificate_data, "client-certificate-data")
    key = inline_data(user.client_key_data, "client-key-data") if user.has_certificate else None
    return Credentials(
        server,
        tls_context(inline_data(cluster.certificate_authority_data, "certificate-authority-data"), certificate, key),
        user.headers(user.token),
        server_name=server_name(cluster.tls_server_name),
        proxy=proxy_from_environment(server),
        alias="the kubeconfig's cluster",
    )


def _parse(data: bytes) -> Kubeconfig:
    if len(data) > MAX_BYTES:
        raise ConfigError("the kubeconfig is larger than 1 MiB: keep only the context that is used")
    return Kubeconfig([(Path("the kubeconfig"), data)], show_names=False, max_nodes=MAX_NODES)


def _harmless(entry: Entry) -> Entry:
    for field in _REFUSED:
        if entry.fields.get(field, "") not in ("", False):
            raise ConfigError(f"the kubeconfig uses {field}, which is refused: use inline credentials and TLS data")
    return entry._replace(fields={field: value for field, value in entry.fields.items() if field in _USED})
