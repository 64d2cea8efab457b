"""What a connection to an API server needs, and when to load it again."""

import asyncio
import base64
import contextvars
import functools
import math
import ssl
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log

REREAD_FILES = 60.0
_MIN_RELOAD_INTERVAL = 1.0
_RETRY_FAILED_RELOAD = 5.0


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
    expires_at: float = math.inf  # until then they are still used while a reload is under way


CredentialSource = Callable[[], Awaitable[Credentials]]


class CredentialCache:
    """Loads credentials again when they are due or refused: once, however many requests are waiting.

    A reload has a task of its own. So it outlives a request that gives up, such as one attempt at the Lease, and holds
    up no request for as long as the last credentials are valid.
    """

    def __init__(self, source: CredentialSource) -> None:
        self._source = source
        self._current: Credentials | None = None
        self._loading: asyncio.Task[Credentials] | None = None
        self._loaded_at = self._reload_at = -math.inf

    async def get(self) -> Credentials:
        """Waits only for the first credentials, or when the last have expired."""
        if self._current is not None and time.monotonic() < self._reload_at:
            return self._current
        loading = self._reload()
        if self._current is not None and time.monotonic() < self._current.expires_at:
            return self._current
        return await asyncio.shield(loading)

    async def replace(self, stale: Credentials | None) -> Credentials:
        """Newer credentials than those that the server has refused, or the same if there are none."""
        if self._current is not None and self._current is not stale:
            return self._current
        return await asyncio.shield(self._reload())

    def _reload(self) -> asyncio.Task[Credentials]:
        if self._loading is None or self._loading.done():
            # With no context, since it belongs to none of the runs that wait for it.
            self._loading = asyncio.create_task(self._load(), name="credentials", context=contextvars.Context())
            self._loading.add_done_callback(lambda task: task.cancelled() or task.exception())  # nobody may be waiting
        return self._loading

    async def _load(self) -> Credentials:
        await asyncio.sleep(max(0, self._loaded_at + _MIN_RELOAD_INTERVAL - time.monotonic()))
        try:
            self._current = await self._source()
            self._reload_at = max(self._current.reload_at, time.monotonic() + _MIN_RELOAD_INTERVAL)
        except Exception as error:
            if self._current is None:
                raise
            self._reload_at = time.monotonic() + _RETRY_FAILED_RELOAD
            cause = str(error) if isinstance(error, ConfigError) else type(error).__name__
            Log().warning("Cannot reload credentials; keeping the last ones", error=cause)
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
        context = ssl.create_default_context(cadata=_pem(ca) + "\n" if ca else None)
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
                chain.write("\n".join(_pem(part) for part in (certificate, key) if part).encode())
                chain.flush()
                context.load_cert_chain(chain.name, password="")
        except ssl.SSLError:
            raise ConfigError("client-certificate and client-key are no matching PEM pair: replace them") from None
        except OSError:
            raise ConfigError("a client certificate needs a temporary file: set TMPDIR to a writable folder") from None
    return context


def _pem(data: bytes) -> str:
    return data.decode("ascii", "ignore")  # PEM is ASCII, and what stands around its blocks does not count
