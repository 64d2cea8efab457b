"""No runtime at all: one HTTP client sends each Widget's status, 16 at a time, and reads the watch without parsing it.

It is the least that a runtime on that client could cost. With BENCHMARK_IDLE_WATCHES it only holds that many watches.
"""

import asyncio
import os
import re
import sys
from collections import deque

import msgspec
import uvloop
from clients import CLIENTS

SERVER = os.environ["BENCHMARK_SERVER"]
WIDGETS = f"{SERVER}/apis/example.com/v1/namespaces/team/widgets"
STATUS = b'{"status": {"value": "source", "observedGeneration": 1}}'


async def converge(send, watch):
    listed = msgspec.json.decode(await send("GET", f"{WIDGETS}?limit=1", None))["metadata"]
    numbers = iter(range(listed["remainingItemCount"] + 1))

    async def work():
        for number in numbers:
            await send("PATCH", f"{WIDGETS}/widget-{number:06}/status", STATUS)

    await asyncio.gather(follow(watch, listed["resourceVersion"]), *(work() for _ in range(16)))


async def follow(watch, version):
    """The server ends a watch that falls behind. Without resuming, a client would be spared the rest of the events."""
    latest = deque(maxlen=4)
    while True:
        await watch(f"{WIDGETS}?watch=true&resourceVersion={version}", latest.append)
        version = re.findall(r'"resourceVersion":"(\d+)"', b"".join(latest).decode())[-1]


async def hold(watch, count):
    async with asyncio.TaskGroup() as watches:
        for number in range(count):
            url = f"{SERVER}/api/v1/namespaces/empty-{number}/configmaps?watch=true"
            watches.create_task(watch(url, lambda chunk: None))
            await asyncio.sleep(0.001)  # all at once, they would not know that one connection can carry them


async def main():
    headers = {
        "Authorization": f"Bearer {os.environ['BENCHMARK_TOKEN']}",
        "Accept-Encoding": "identity",
        "Content-Type": "application/merge-patch+json",
    }
    send, watch = CLIENTS[sys.argv[1]](CA, headers)
    if count := os.environ.get("BENCHMARK_IDLE_WATCHES"):
        await send("GET", f"{SERVER}/version", None)
        await hold(watch, int(count))
    else:
        await converge(send, watch)


with open(os.environ["BENCHMARK_CA_FILE"], "rb") as file:
    CA = file.read()
uvloop.run(main())
