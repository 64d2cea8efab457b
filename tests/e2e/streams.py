"""`exec` and `logs` against a real container. `run.sh` gives the kubeconfig and the image."""

import asyncio
import random
import sys

import pytest

from trimtab.kubeapi import Client, ExecError, health_of
from trimtab.kubeapi.builtin.core_v1 import Pod

SCRIPT = "echo one; echo twö; until [ -e /tmp/go ]; do sleep 1; done; echo three; printf last"


async def main(kubeconfig, image):
    async with Client.from_kubeconfig(kubeconfig, namespace="e2e-objects") as client, asyncio.timeout(900):
        spec = {
            "restartPolicy": "Never",
            "containers": [{"name": "main", "image": image, "command": ["sh", "-c", SCRIPT]}],
        }
        pod = await client.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "streams"}, "spec": spec})
        while health_of(await client.get(Pod, "streams")).state != "Current":  # noqa: ASYNC110
            await asyncio.sleep(1)

        for data in (b"", random.Random(0).randbytes(20 * 2**20)):
            assert await client.exec(pod, ["cat"], stdin=data, timeout=300) == (0, data, b"")
        assert await client.exec(pod, ["sh", "-c", "echo out; echo error >&2; exit 137"]) == (137, b"out\n", b"error\n")
        with pytest.raises(ExecError, match="not found"):
            await client.exec(pod, ["no-such-program"])
        assert [line async for line in client.logs(pod, tail=1)] == ["twö"]

        async def follow():
            return [line async for line in client.logs(pod, follow=True)]

        following = asyncio.create_task(follow())
        await asyncio.sleep(40)  # a quiet spell that is longer than a request's timeout
        await client.exec(pod, ["sh", "-c", "(sleep 5; touch /tmp/go) >/dev/null 2>&1 &"])
        assert await following == ["one", "twö", "three", "last"]


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
