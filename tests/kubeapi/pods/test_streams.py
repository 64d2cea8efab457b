"""`Client.exec` and `Client.logs`, through the real API server."""

import asyncio
import random
from datetime import timedelta

import pytest

from tests.support.kubelet import V4, status_for
from tests.support.widgets import Widget, reconciler, widget
from trimtab.controller import Grant
from trimtab.controller.election.leadership import Leadership, LeadershipLost
from trimtab.kubeapi import Client, ConfigError, ExecError, Forbidden, NotFound, Unreachable
from trimtab.kubeapi.builtin.core_v1 import Pod
from trimtab.kubeapi.connection import Connection


@pytest.mark.parametrize("size", [0, 20 * 2**20])
async def test_the_end_of_standard_input_reaches_the_process(kube, kubelet, size):
    data = random.Random(1).randbytes(size)
    assert await kube.client.exec(await kubelet.pod(), ["cat"], stdin=data) == (0, data, b"")


async def test_a_server_that_cannot_end_standard_input_is_refused_before_the_command_runs(kube, kubelet):
    pod, kubelet.protocols = await kubelet.pod(), (V4,)
    with pytest.raises(ExecError, match=r"v5\.channel"):
        await kube.client.exec(pod, ["cat"], stdin="x")
    assert (await kube.client.exec(pod, ["echo", "a b&c;$(d)"])).stdout == b"a b&c;$(d)\n"
    assert len(kubelet.commands) == 1


async def test_every_byte_of_both_outputs_arrives(kube, kubelet):
    rng = random.Random(2)
    frames = [(rng.choice(b"\x01\x02"), rng.randbytes(size)) for size in (1, 5 * 2**20, 1, 3, 70_000, 2, 2**20, 1)]

    async def send(command, socket):
        for channel, data in frames:
            await socket.send_bytes(bytes([channel]) + data)
        await socket.send_bytes(status_for(0))

    kubelet.on_exec = send
    expected = [b"".join(data for channel, data in frames if channel == wanted) for wanted in (1, 2)]
    assert await kube.client.exec(await kubelet.pod(), ["x"]) == (0, *expected)


async def test_each_ending_is_told_apart(kube, kubelet, monkeypatch):
    await kubelet.pod()
    for code in (0, 1, 137):
        assert (await kube.client.exec("pod", ["sh", "-c", f"exit {code}"])).exit_code == code
    with pytest.raises(ExecError, match="executable file not found"):
        await kube.client.exec("pod", ["no-such-program"])
    with pytest.raises(NotFound):
        await kube.client.exec("absent", ["true"])
    with pytest.raises(TypeError, match="no shell"):
        await kube.client.exec("pod", "ls | wc")
    with pytest.raises(TimeoutError, match="may still be running"):
        await kube.client.exec("pod", ["sleep", "60"], timeout=0.2)
    monkeypatch.setattr("trimtab.kubeapi.pod_exec.MAX_OUTPUT", 2**20)
    with pytest.raises(ExecError, match="more than 1 MiB"):
        await kube.client.exec("pod", ["head", "-c", str(2**20 + 1), "/dev/zero"])


async def test_a_connection_that_ends_before_the_status_is_no_success_and_is_not_retried(kube, kubelet):
    kubelet.on_exec = lambda command, socket: socket.send_bytes(b"\x01half")
    with pytest.raises(Unreachable, match="may or may not have run"):
        await kube.client.exec(await kubelet.pod(), ["x"])
    assert len(kubelet.commands) == 1


@pytest.mark.parametrize(
    ("writes", "options", "raised"),
    [
        ([Grant(Pod, ["create"], subresource="exec")], {"rbac": True}, type(None)),
        ([], {"rbac": True}, Forbidden),
        ([], {"dry_run": True}, ConfigError),
    ],
)
async def test_an_exec_needs_its_grant_and_counts_as_a_write(kube, kubelet, writes, options, raised):
    async def reconcile(obj, ctx):
        await ctx.api.exec("pod", ["true"])

    await kubelet.pod()
    await kube.start(reconciler(reconcile, writes=writes, supports_dry_run=True), **options)
    await kube.client.create(widget("w"))
    assert isinstance((await kube.outcome(Widget, "w")).exception, raised)
    assert bool(kubelet.commands) == bool(writes)


async def test_an_exec_does_not_leave_without_the_lease(kube, kubelet):
    pod = await kubelet.pod()
    async with Connection.from_kubeconfig(kube.kubeconfig, None) as connection:
        connection.add(Leadership())
        with pytest.raises(LeadershipLost):
            await Client(connection).exec(pod, ["true"])
    assert not kubelet.commands


async def test_a_log_comes_in_whole_lines(kube, kubelet):
    asked = []

    async def send(query, response):
        asked.append((query["tailLines"], query["sinceSeconds"]))
        for byte in "one\r\ntwö\n\nlast".encode():
            await response.write(bytes([byte]))

    kubelet.on_logs = send
    lines = kube.client.logs(await kubelet.pod(), tail=9, since=timedelta(minutes=1))
    assert ([line async for line in lines], asked) == (["one", "twö", "", "last"], [("9", "60")])


def stamped(*numbers):
    return b"".join(b"2030-01-01T00:00:0%d.%dZ same\n" % divmod(number, 10) for number in numbers)


async def test_a_followed_log_has_each_line_once_through_an_early_end_and_silence(kube, kubelet, monkeypatch):
    monkeypatch.setattr("trimtab.kubeapi.pod_logs.QUIET", 0.5)
    pod, since = await kubelet.pod(), []

    async def send(query, response):
        since.append(query.get("sinceTime", "")[-3:])
        if len(since) == 1:
            await response.write(stamped(1, 11, 12) + b"2030-01-01T00:00:01.3Z sa")
        elif len(since) == 2:
            await response.write(stamped(11, 12, 13, 21))
            await asyncio.Event().wait()
        else:
            await response.write(stamped(21, 22))
            await kubelet.set_state(pod, {"terminated": {"exitCode": 0}})

    kubelet.on_logs = send
    assert [line async for line in kube.client.logs(pod, follow=True)] == ["same"] * 6
    assert since == ["", "01Z", "02Z"]


@pytest.mark.slow
async def test_a_log_that_keeps_ending_while_its_container_runs_says_so(kube, kubelet):
    kubelet.on_logs = lambda query, response: response.write(stamped(1))
    with pytest.raises(Unreachable, match="was cut"):
        [line async for line in kube.client.logs(await kubelet.pod(), follow=True)]


async def test_a_log_that_is_opened_again_adds_nothing_that_tail_left_out(kube, kubelet):
    pod = await kubelet.pod()

    async def send(query, response):
        await response.write(stamped(3, 4) if "tailLines" in query else stamped(1, 2, 3, 4, 5))
        if "tailLines" not in query:
            await kubelet.set_state(pod, {"terminated": {"exitCode": 0}})

    kubelet.on_logs = send
    assert [line async for line in kube.client.logs(pod, follow=True, tail=2)] == ["same"] * 3
