"""Where requests go: the server's URL, its name for TLS, and the proxy."""

import ipaddress
import os
import re
import urllib.request

from yarl import URL

from trimtab.kubeapi.errors import ConfigError

_HOST = re.compile(r"(?=.{1,254}\Z)(?:[-\w]{1,63}\.)*[-\w]{1,63}\.?|[0-9a-fA-F:.]*:[0-9a-fA-F:.]+", re.ASCII)


def proxy_from_environment(server: str) -> str | None:
    """As in Go: loopback is never proxied, and NO_PROXY may hold CIDR ranges."""
    url = URL(server)
    host = url.host or ""
    exempt = ["127.0.0.0/8", "::1", *(entry.strip() for entry in _variable("NO_PROXY").split(","))]
    if host == "localhost" or "*" in exempt or any(_is_in_range(host, entry) for entry in exempt):
        return None
    names = {"no": ",".join(entry.removeprefix("*") for entry in exempt)}
    if urllib.request.proxy_bypass_environment(f"{host}:{url.port}", names):  # type: ignore[attr-defined]
        return None
    name = f"{url.scheme.upper()}_PROXY"
    return proxy_url(_variable(name), name)


def _variable(name: str) -> str:
    """Go looks at the upper-case name first, and urllib at the other."""
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def proxy_url(text: str, field: str) -> str | None:
    if text and not _parse_url(text := text if "://" in text else f"http://{text}", ("http", "https")):
        raise ConfigError(f"the {field} is not an http or https URL: correct it")
    return text or None


def _is_in_range(host: str, cidr: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(cidr, strict=False)
    except ValueError:
        return False


def server_url(text: str, schemes: tuple[str, ...] = ("https", "http")) -> str:
    url = _parse_url(text, schemes)
    if url is None or url.user or url.password or url.query_string:
        raise ConfigError(f"the cluster's server is not an {' or '.join(schemes)} URL without a password: correct it")
    return str(url.with_fragment(None)).rstrip("/")


def server_name(text: str) -> str | None:
    if text and not _HOST.fullmatch(text):
        raise ConfigError("the tls-server-name is not a host name: correct it")
    return text or None


def _parse_url(text: str, schemes: tuple[str, ...]) -> URL | None:
    try:
        url = URL(text)
        return url if url.scheme in schemes and _HOST.fullmatch(url.raw_host or "") and url.host and url.port else None
    except ValueError:
        return None
