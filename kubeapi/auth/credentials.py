"""What a connection to an API server needs, and when to load it again."""

import base64
import codecs
import functools
import ipaddress
import math
import re
import ssl
import tempfile
import time
import urllib.request
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio
import structlog
from yarl import URL

from trimtab.kubeapi.errors import ConfigError

_MIN_RELOAD_INTERVAL = 1.0
_RETRY_FAILED_RELOAD = 5.0
_HOST = re.compile(r"(?=.{1,254}\Z)(?:[-\w]{1,63}\.)*[-\w]{1,63}\.?|[0-9a-fA-F:.]*:[0-9a-fA-F:.]+", re.ASCII)


@dataclass(frozen=True, repr=False)
class Credentials:
    server: str
    tls: ssl.SSLContext
    headers: tuple[tuple[str, str], ...] = ()
    namespace: str = "default"
    server_name: str | None = None
    proxy: str | None = None
    reload_at: float = math.inf  # by time.monotonic
    alias: str = ""  # for messages, where the server's address comes from a Secret


CredentialSource = Callable[[], Awaitable[Credentials]]


class CredentialCache:
    """Loads credentials again when they expire or are refused: once, however many requests are waiting."""

    def __init__(self, source: CredentialSource) -> None:
        self._source = source
        self._lock = anyio.Lock()
        self._current: Credentials | None = None
        self._loaded_at = self._reload_at = -math.inf

    async def get(self) -> Credentials:
        if self._current is not None and time.monotonic() < self._reload_at:
            return self._current
        return await self.replace(self._current)

    async def replace(self, stale: Credentials | None) -> Credentials:
        loaded_at = self._loaded_at
        async with self._lock:
            if self._current is not None and (self._current is not stale or self._loaded_at != loaded_at):
                return self._current
            await anyio.sleep(max(0, self._loaded_at + _MIN_RELOAD_INTERVAL - time.monotonic()))
            try:
                self._current = await self._source()
                self._reload_at = max(self._current.reload_at, time.monotonic() + _MIN_RELOAD_INTERVAL)
            except ConfigError as error:
                if self._current is None:
                    raise
                structlog.get_logger().warning("Cannot reload credentials; keeping the last ones", error=str(error))
                self._reload_at = time.monotonic() + _RETRY_FAILED_RELOAD
            self._loaded_at = time.monotonic()
            return self._current


def authorization(value: str) -> tuple[str, str]:
    value = value.strip()  # token files often end in a newline
    if not (value.isascii() and value.isprintable()):
        raise ConfigError("the token has characters that no token has: replace it")
    return "Authorization", value


def inline_data(text: str, field: str) -> bytes | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True) or None
    except ValueError:
        raise ConfigError(f"the {field} is not base64: correct it") from None


# Pooled connections are keyed by their context, so a reload that finds the same files must give the same one.
@functools.lru_cache(maxsize=8)
def tls_context(ca: bytes | None, certificate: bytes | None, key: bytes | None, verify: bool = True) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cadata=ca.decode("ascii", "ignore") + "\n" if ca else None)
    except (ssl.SSLError, ValueError):
        raise ConfigError("the certificate-authority is not a PEM certificate: replace it") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older clusters' CAs have no key identifiers
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in Go, the authority need not be a root
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if certificate or key:
        try:
            with tempfile.NamedTemporaryFile() as chain:  # the ssl module reads keys only from files
                chain.write(b"\n".join(part.removeprefix(codecs.BOM_UTF8) for part in (certificate, key) if part))
                chain.flush()
                context.load_cert_chain(chain.name, password="")
        except ssl.SSLError:
            raise ConfigError("client-certificate and client-key are no matching PEM pair: replace them") from None
        except OSError:
            raise ConfigError("a client certificate needs a temporary file: set TMPDIR to a writable folder") from None
    return context


def proxy_from_environment(server: str) -> str | None:
    """As in Go: loopback is never proxied, and NO_PROXY may hold CIDR ranges."""
    url = URL(server)
    host = url.host or ""
    proxies = urllib.request.getproxies_environment()
    exempt = ["127.0.0.0/8", "::1", *(entry.strip() for entry in proxies.get("no", "").split(","))]
    if host == "localhost" or "*" in exempt or any(_is_in_range(host, entry) for entry in exempt):
        return None
    names = {"no": ",".join(entry.removeprefix("*") for entry in exempt)}
    if urllib.request.proxy_bypass_environment(f"{host}:{url.port}", names):  # type: ignore[attr-defined]
        return None
    return proxy_url(proxies.get(url.scheme, ""), f"{url.scheme.upper()}_PROXY")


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
