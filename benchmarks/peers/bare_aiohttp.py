"""No runtime at all: aiohttp sends each Widget's status, 16 at a time, and reads the watch without parsing it.

It is the least that a runtime on aiohttp could cost.
"""

import asyncio
import os
import ssl

import aiohttp
import msgspec
import uvloop

WIDGETS = "/apis/example.com/v1/namespaces/team/widgets"
STATUS = b'{"status": {"value": "source", "observedGeneration": 1}}'


async def main():
    async with aiohttp.ClientSession(
        os.environ["BENCHMARK_SERVER"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=os.environ["BENCHMARK_CA_FILE"])),
        headers={"Authorization": f"Bearer {os.environ['BENCHMARK_TOKEN']}", "Accept-Encoding": "identity"},
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    ) as session:
        listed = msgspec.json.decode(await (await session.get(WIDGETS, params={"limit": 1})).read())["metadata"]
        numbers = iter(range(listed["remainingItemCount"] + 1))

        async def watch():
            response = await session.get(
                WIDGETS, params={"watch": "true", "resourceVersion": listed["resourceVersion"]}
            )
            async for _ in response.content.iter_any():
                pass

        async def work():
            headers = {"Content-Type": "application/merge-patch+json"}
            for number in numbers:
                await (await session.patch(f"{WIDGETS}/widget-{number:06}/status", data=STATUS, headers=headers)).read()

        await asyncio.gather(watch(), *(work() for _ in range(16)))


uvloop.run(main())
