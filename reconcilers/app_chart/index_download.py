"""Downloads an index within the limits of the settings, through a session that knows no credentials and no proxy."""

import base64
import contextlib
import socket
import string
from collections.abc import AsyncIterator, Callable
from urllib.parse import SplitResult, quote, unquote_to_bytes, urljoin, urlsplit

import aiohttp
import anyio
from aiohttp.abc import ResolveResult
from anyio.lowlevel import checkpoint
from yarl import URL

from trimtab.reconcilers.app_chart.index_hosts import HostRules
from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable
from trimtab.reconcilers.app_chart.settings import Settings

MAX_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK = 2**18

Sink = Callable[[bytes], None]


class _CheckingResolver(aiohttp.ThreadedResolver):
    """The addresses that are checked are the ones connected to, so a name cannot change its answer in between."""

    def __init__(self, rules: HostRules) -> None:
        super().__init__()
        self._rules = rules

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await super().resolve(host, port, family)
        self._rules.check_addresses(host, (result["host"] for result in results))
        return results


class Downloader:
    def __init__(self, session: aiohttp.ClientSession, rules: HostRules, settings: Settings) -> None:
        self._session = session
        self._rules = rules
        self._settings = settings

    async def download(self, url: str, sink: Sink) -> None:
        """Raises IndexUnavailable. aiohttp's own messages are dropped: they quote URLs, responses and varying ports."""
        timeout = self._settings.index_timeout.total_seconds()
        try:
            with anyio.fail_after(timeout):
                return await self._follow(url, sink)
        except TimeoutError:
            problem = f"no complete answer came within {timeout:g} s"
        except aiohttp.ClientSSLError:
            problem = "its server's TLS certificate or handshake was not accepted"
        except ValueError:
            problem = "its address is not a valid URL"
        except (aiohttp.ClientError, OSError):
            problem = "its server cannot be reached, or gave no valid answer"
        raise IndexUnavailable(problem)

    async def _follow(self, url: str, sink: Sink) -> None:
        for _ in range(1 + MAX_REDIRECTS):
            parts = urlsplit(url)
            target = _without_login(parts)
            self._rules.check_host(target.scheme, target.raw_host or "")
            async with self._session.get(target, headers=_login(parts), allow_redirects=False) as response:
                if response.status == 200:
                    return await self._read(response, sink)
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    raise IndexUnavailable(f"its server answered {response.status}")
                url = urljoin(url, response.headers["Location"])  # the login stays only if no host is named
        raise IndexUnavailable(f"it redirects more than {MAX_REDIRECTS} times")

    async def _read(self, response: aiohttp.ClientResponse, sink: Sink) -> None:
        size = 0
        async for chunk in response.content.iter_chunked(_CHUNK):
            if (size := size + len(chunk)) > self._settings.index_size_limit_bytes:
                raise IndexUnavailable(f"it is larger than the indexSizeLimit of {self._settings.index_size_limit}")
            sink(chunk)
            await checkpoint()  # inflating what has arrived already never waits


@contextlib.asynccontextmanager
async def open_downloader(settings: Settings, *, is_trusted: bool) -> AsyncIterator[Downloader]:
    """Trusted Catalogs and others must not share one: it keeps the connections and addresses that its rules allowed."""
    rules = HostRules(settings.index_hosts, is_trusted)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=_CheckingResolver(rules)),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    ) as session:
        yield Downloader(session, rules, settings)


def _without_login(parts: SplitResult) -> URL:
    """Only what cannot be sent is escaped, since a signature covers the escapes as they were written."""
    server = URL.build(scheme=parts.scheme, host=parts.hostname or "", port=parts.port)
    path, query = (quote(text, string.punctuation, errors="surrogateescape") for text in (parts.path, parts.query))
    return URL.build(scheme=parts.scheme, authority=server.raw_authority, path=path, query_string=query, encoded=True)


def _login(parts: SplitResult) -> dict[str, str]:
    """In the bytes that the URL has, as Helm sends it. aiohttp would respell it as Latin-1."""
    if parts.username is None:
        return {}
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"Authorization": f"Basic {base64.b64encode(login).decode()}"}
