"""The `trimtab` command as a real process, and its HTTP pages."""

import asyncio
import contextlib
import json
import os
import socket
import sys
from pathlib import Path
from typing import NamedTuple

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
TRIMTAB = (sys.executable, "-m", "trimtab.controller")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def metric(exposition, name, /, **labels):
    """The sum of the matching samples, or None if there is none."""
    text = exposition.decode() if isinstance(exposition, bytes) else exposition
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
    return sum(values) if values else None


async def fetch(address, path):
    """Status and text; status 0 if nothing listens."""
    try:
        async with aiohttp.ClientSession() as session, session.get(f"http://{address}{path}") as response:
            return response.status, await response.text()
    except aiohttp.ClientError:
        return 0, ""


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


async def trimtab(*args, env=None, cwd=ROOT):
    """Run to the end. Beside a running manager `CliRunner` will not do: it would take that one's log for output."""
    process = await asyncio.create_subprocess_exec(
        *TRIMTAB, *map(str, args), stdout=-1, stderr=-1, env=os.environ | (env or {}), cwd=cwd
    )
    try:
        out, err = await process.communicate()
    finally:
        await _end(process)
    return Finished(process.returncode, out.decode(), err.decode())


class Running:
    """`async with Running(*args) as controller`: `trimtab run`, with all its pages on `address`."""

    def __init__(self, *args, env=None, bind=True):
        self.address = free_address()
        flags = [f"--{page}-bind-address={self.address}" for page in ("metrics", "health-probe", "why")] if bind else []
        self._command = (*TRIMTAB, "run", *map(str, args), *flags)
        self._env = os.environ | (env or {})
        self.output = []

    async def __aenter__(self):
        self.process = await asyncio.create_subprocess_exec(
            *self._command, stderr=-1, env=self._env, cwd=ROOT, limit=2**24
        )
        self._reader = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, failure, *_):
        await _end(self.process)
        await self._reader
        if failure:
            print(*self.output[-40:], sep="\n")

    async def _read(self):
        async for line in self.process.stderr:
            self.output.append(line.decode().rstrip())

    async def exited(self):
        await asyncio.wait_for(asyncio.shield(self._reader), 60)
        return await self.process.wait()

    def logged(self, event):
        """The JSON lines whose event starts so."""
        return [
            entry for line in self.output if line[:1] == "{" and (entry := json.loads(line))["event"].startswith(event)
        ]

    async def is_ready(self):
        return (await fetch(self.address, "/readyz"))[0] == 200

    async def metric(self, name, /, **labels):
        return metric((await fetch(self.address, "/metrics"))[1], name, **labels)


async def _end(process):
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    await process.wait()
