"""Downloads an index within the limits of the settings, through a session that knows no credentials and no proxy."""

import io
import re
import socket

import aiohttp
import anyio
from aiohttp.abc import ResolveResult
from anyio.lowlevel import checkpoint
from yarl import URL

from trimtab.reconcilers.app_chart.index_hosts import check_addresses, check_host
from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable
from trimtab.reconcilers.app_chart.settings import Settings

MAX_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_CHUNK = 2**18
_SENDABLE = re.compile(r"[!-~]*")


class _CheckingResolver(aiohttp.ThreadedResolver):
    """The addresses that are checked are the ones connected to, so a name cannot change its answer in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await super().resolve(host, port, family)
        check_addresses(result["host"] for result in results)
        return results


def index_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=_CheckingResolver()),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )


async def download(session: aiohttp.ClientSession, url: str, settings: Settings) -> bytes:
    """Raises IndexUnavailable. aiohttp's own messages are dropped: they quote URLs, responses and varying ports."""
    timeout = settings.index_timeout.total_seconds()
    try:
        with anyio.fail_after(timeout):
            return await _follow(session, _parsed(url), settings)
    except TimeoutError:
        problem = f"no complete answer came within {timeout:g} s"
    except aiohttp.ClientSSLError:
        problem = "its server's TLS certificate or handshake was not accepted"
    except ValueError:
        problem = "its address is not a valid URL"
    except (aiohttp.ClientError, OSError):
        problem = "its server cannot be reached, or gave no valid answer"
    raise IndexUnavailable(problem)


async def _follow(session: aiohttp.ClientSession, url: URL, settings: Settings) -> bytes:
    for _ in range(1 + MAX_REDIRECTS):
        check_host(url.scheme, url.raw_host or "", settings.index_hosts)
        async with session.get(url, allow_redirects=False) as response:
            if response.status == 200:
                return await _read(response, settings)
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                raise IndexUnavailable(f"its server answered {response.status}")
            url = url.join(_parsed(response.headers["Location"]))
    raise IndexUnavailable(f"it redirects more than {MAX_REDIRECTS} times")


def _parsed(url: str) -> URL:
    """Taken as written where that is possible, since a signature covers the escapes."""
    return URL(url, encoded=bool(_SENDABLE.fullmatch(url)))


async def _read(response: aiohttp.ClientResponse, settings: Settings) -> bytes:
    body = io.BytesIO()
    async for chunk in response.content.iter_chunked(_CHUNK):
        if body.tell() + len(chunk) > settings.index_size_limit_bytes:
            raise IndexUnavailable(f"it is larger than the indexSizeLimit of {settings.index_size_limit}")
        body.write(chunk)
        await checkpoint()  # inflating what has arrived already never waits
    return body.getvalue()
