"""`trimtab dev` while it stays up. A start is slow, so each test checks many things."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import textwrap

import anyio
import pytest

from tests.support.processes import ROOT, TRIMTAB, free_address, trimtab
from trimtab.kubeapi import Client, NotFound, Unstructured, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

OPERATOR = """
import contextlib, os, subprocess, sys
from trimtab.controller import Reconciler
from trimtab.kubeapi import Model, ObjectMeta, Resource, field, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from wording import text

class Spec(Model):
    who: str

class Status(Model):
    text: str = ""

class Settings(Model):
    end: str

@resource("example.com/v1")
class Greeting(Resource):
    spec: Spec
    status: Status = field(default_factory=Status)

class Greeter(Reconciler[Greeting]):
    writes = (ConfigMap,)
    settings: Settings

    @contextlib.asynccontextmanager
    async def lifespan(self):
        print("uses", os.environ["KUBECONFIG"], [name for name in os.environ if "KUBERNETES_" in name])
        subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
        yield
        print("left the lifespan")

    async def reconcile(self, greeting, ctx):
        greeting.status.text = text(greeting.spec.who) + self.settings.end
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=greeting.metadata.name), data={"a": greeting.status.text}))
"""
GREETING = "---\n{{apiVersion: example.com/v1, kind: Greeting, metadata: {{name: {0}}}, spec: {{who: {0}}}}}\n"


@resource("example.com/v1")
class Greeting(Unstructured):
    pass


def live_processes():
    """Each one's parent, by its id."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    return {int(pid): int(parent) for pid, parent, state in map(str.split, listing.splitlines()) if state[0] != "Z"}


def descendants(pid, parents):
    children = [child for child, parent in parents.items() if parent == pid]
    return {*children, *(further for child in children for further in descendants(child, parents))}


async def until(condition):
    with anyio.fail_after(60):
        while not await condition():  # noqa: ASYNC110
            await anyio.sleep(0.05)


class Dev:
    def __init__(self, process):
        self.process, self.unread, self.seen = process, "", set()

    async def expect(self, pattern):
        """Read on to the pattern, and return its match."""
        with anyio.fail_after(90):
            while not (match := re.search(pattern, self.unread)):
                line = (await self.process.stdout.readline()).decode()
                assert line, f"it ended without printing {pattern}"
                print(line, end="")
                self.unread += line
        self.unread = self.unread[match.end() :]
        self.seen |= descendants(self.process.pid, live_processes())
        return match

    async def end(self, number):
        """Signal its group, as a terminal does. Returns the status and the rest of the output once all has gone."""

        async def all_have_gone():
            return not self.seen & live_processes().keys()

        assert len(self.seen) > 3
        os.killpg(self.process.pid, number)
        with anyio.fail_after(60):
            rest, _ = await self.process.communicate()
        await until(all_have_gone)
        return self.process.returncode, rest.decode()


@contextlib.asynccontextmanager
async def dev(*args, cwd=ROOT, env=None):
    process = await asyncio.create_subprocess_exec(
        *(*TRIMTAB, "dev", "--why-bind-address=:0", *args),
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        yield Dev(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.mark.timeout(300)
@pytest.mark.slow
async def test_a_session_reloads_survives_mistakes_and_leaves_nothing_after_sigkill(tmp_path):
    (tmp_path / "examples").mkdir()
    operator, wording, manifest, config, theirs = (
        tmp_path / name for name in ("greeter.py", "wording.py", "examples/all.yaml", "config.yaml", "their-kubeconfig")
    )
    operator.write_text(OPERATOR)
    wording.write_text("text = 'hello {}'.format")
    manifest.write_text(GREETING.format("ann"))
    config.write_text("greeter: {end: '!'}")
    theirs.write_text("reading this fails")
    host, port = free_address().split(":")
    env = dict.fromkeys(("KUBECONFIG", "TRIMTAB_KUBECONFIG"), str(theirs))
    env |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}

    async with dev("greeter.py", "--config=config.yaml", cwd=tmp_path, env=env) as session:
        kubeconfig = (await session.expect(r"uses (\S+) \[\]\n"))[1]
        await session.expect(r'ConfigMap default/ann created\n +data.a: "hello ann!"')
        await session.expect(rf"At rest: 1 ok[\s\S]*export KUBECONFIG={kubeconfig}\n.*kubectl get")
        address = (await session.expect(r"trimtab why KIND/NAME --address (127\.0\.0\.1:\d+)"))[1]
        async with Client.from_kubeconfig(kubeconfig) as client:
            ann = await client.patch(await client.get(Greeting, "ann"), {"spec": {"who": "Ann"}})
            await session.expect(r"greeter: Greeting default/ann ok \(Greeting default/ann changed\)")
            await session.expect('status.text: "hello ann!" -> "hello Ann!"')

            wording.write_text("text = 'howdy {}'.format")  # of the same size
            await session.expect("Reloading: wording.py changed\nleft the lifespan")
            await session.expect(r'status.text: "hello Ann!" -> "howdy Ann!"[\s\S]*At rest')
            assert "ConfigMap default/ann" in (await trimtab("why", "greeting/ann", "--address", address))[1]

            wording.write_text("text = (")
            await session.expect(r'wording.py", line 1\n[\s\S]*SyntaxError[\s\S]*The last good version keeps running')
            await client.patch(ann, {"spec": {"who": "Annie"}})
            await session.expect('status.text: "howdy Ann!" -> "howdy Annie!"')

            wording.write_text("from later import text")
            await session.expect(r"No module named 'later'[\s\S]*keeps running")
            manifest.write_text(GREETING.format("ann") + GREETING.format("bob").replace("who", "age: 3, who"))
            (tmp_path / "later.py").write_text("text = 'hi {}'.format")
            await session.expect(r"Greeting bob was refused: .*spec\.age.*\nNo reconciler is running")

            config.write_text("greeter: {end: '?'}")
            replacement = tmp_path / ".swap"  # as editors save
            replacement.write_text(OPERATOR.replace("who: str", "who: str\n    age: int = 0"))
            replacement.replace(operator)
            await session.expect(r'"hi Annie\?"[\s\S]*"hi bob\?"[\s\S]*At rest: 2 ok')
            assert (await client.get(Greeting, "ann"))["metadata"]["uid"] == ann["metadata"]["uid"]

            async def child_is_collected():
                with contextlib.suppress(NotFound):
                    return not await client.get(ConfigMap, "ann")
                return True

            await client.delete(ann)
            await until(child_is_collected)

        await session.end(signal.SIGKILL)

    async def folder_is_gone():
        return not await anyio.Path(kubeconfig).parent.exists()

    await until(folder_is_gone)
    assert theirs.read_text() == "reading this fails"


async def test_the_readmes_example_and_ctrl_c():
    async with dev("examples/widget.py", "-f", "examples/widgets.yaml") as session:
        shown = await session.expect(r"Starting a private control plane\n([\s\S]*)\nIn another terminal")
        assert shown[1] == textwrap.dedent("""
            widget
            Widget          Outcome  Reason
            default/orphan  blocked  NotFound: ConfigMap default/missing does not exist
            default/sky     ok

            What changed
              Widget default/sky changed
                status.observedGeneration: 1
                status.value: "blue"

            At rest: 1 blocked, 1 ok.
            """)
        kubeconfig = (await session.expect(r"KUBECONFIG=(\S+)[\s\S]*Ctrl-C"))[1]
        assert await session.end(signal.SIGINT) == (0, "")
    assert not await anyio.Path(kubeconfig).parent.exists()


async def test_sigterm_while_the_control_plane_starts():
    async with dev("examples/widget.py", "--once") as session:

        async def etcd_is_starting():
            await session.expect("")
            return len(session.seen) > 4

        await session.expect("Starting a private control plane")
        await until(etcd_is_starting)
        assert await session.end(signal.SIGTERM) == (130, "")
