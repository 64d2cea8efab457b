"""What both kopf operators share: the settings, a pool of 16 connections, and a status patch outside a handler."""

import os
import ssl
from pathlib import Path
from typing import Any

import aiohttp
import kopf

CONNECTIONS = 16
WIDGETS = ("example.com", "v1", "widgets")
SERVER = os.environ["BENCHMARK_SERVER"]


@kopf.on.startup()
async def configure(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    settings.watching.chunk_size = 500
    settings.scanning.disabled = True  # its watches would hold connections of the pool
    tls = ssl.create_default_context(cafile=Path(os.environ["BENCHMARK_CA_FILE"]))
    memo.session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=CONNECTIONS, ssl=tls),
        headers={"Authorization": f"Bearer {os.environ['BENCHMARK_TOKEN']}"},
    )


@kopf.on.login()
async def login(memo: kopf.Memo, **_: Any) -> kopf.AiohttpSession:
    return kopf.AiohttpSession(server=SERVER, aiohttp_session=memo.session)


async def patch_value(session: aiohttp.ClientSession, namespace: str, name: str, value: str | None) -> None:
    """kopf patches only the object whose handler is running, so a source's handler sends its own requests."""
    url = f"{SERVER}/apis/example.com/v1/namespaces/{namespace}/widgets/{name}/status"
    headers = {"Content-Type": "application/merge-patch+json"}
    async with session.patch(url, json={"status": {"value": value}}, headers=headers, raise_for_status=True) as answer:
        await answer.read()
