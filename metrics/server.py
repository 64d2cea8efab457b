"""A plain HTTP server for `/metrics`, the probes and other read-only pages."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Mapping
from typing import NamedTuple

import anyio


class Page(NamedTuple):
    body: bytes
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"


Routes = Mapping[str, Callable[[Mapping[str, str]], Page]]


def split_address(address: str) -> tuple[str | None, int]:
    """`HOST:PORT`, `[IPV6]:PORT`, or `:PORT` for every interface. Raises ValueError."""
    host, colon, port = address.rpartition(":")
    if not (colon and port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 65536):
        raise ValueError(f"{address!r} is not an address: write HOST:PORT or :PORT, or 0 to turn it off")
    return host.strip("[]") or None, int(port)


def cannot_listen(address: str, error: OSError) -> str:
    cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no such host"
    return f"cannot listen on {address}: {cause}"


@contextlib.asynccontextmanager
async def serve(address: str, routes: Routes) -> AsyncIterator[None]:
    """Raises OSError if the address cannot be bound. A route is given the request's query."""
    from aiohttp import web  # a manager that serves nothing does without it

    async def handle(request: web.BaseRequest) -> web.Response:
        if request.path not in routes:
            page = Page(f"not found; this address serves {', '.join(routes)}\n".encode(), 404)
        elif request.method not in ("GET", "HEAD"):
            page = Page(b"only GET is allowed\n", 405)
        else:
            page = routes[request.path](request.query)
        headers = {"Content-Type": page.content_type, "X-Content-Type-Options": "nosniff"}
        return web.Response(body=page.body, status=page.status, headers=headers)

    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, *split_address(address)).start()
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()
