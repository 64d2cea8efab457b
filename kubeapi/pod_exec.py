"""Runs a command in a container, over a WebSocket whose frames each begin with the number of a channel."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

import aiohttp
import msgspec

from trimtab.kubeapi.api_resource import PODS
from trimtab.kubeapi.chain import Request
from trimtab.kubeapi.errors import ApiError, ExecError, Unreachable
from trimtab.kubeapi.refusals import error_from_status
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.transport import Transport

MAX_OUTPUT = 64 * 2**20  # both outputs together

_V5, _V4 = "v5.channel.k8s.io", "v4.channel.k8s.io"  # only the first can end standard input
_STDIN, _STDOUT, _STDERR, _STATUS, _CLOSE = 0, 1, 2, 3, 255
_CHUNK = 2**16


class ExecResult(NamedTuple):
    """What a command gave. An exit code other than 0 raises nothing, so look at it."""

    exit_code: int
    stdout: bytes
    stderr: bytes

    def __repr__(self) -> str:  # the output may be a secret
        return f"<ExecResult {self.exit_code}, {len(self.stdout)} bytes out, {len(self.stderr)} bytes of errors>"


async def run_command(
    transport: Transport, pod: Key, command: Sequence[str], container: str | None, stdin: bytes | None, timeout: float
) -> ExecResult:
    """No message quotes the command's arguments, which may hold a password."""
    if isinstance(command, str | bytes) or not command or not all(isinstance(word, str) for word in command):
        raise TypeError('a command is a list of strings and passes through no shell, as in ["sh", "-c", "ls | wc"]')
    query = [("command", word) for word in command] + [("stdout", "true"), ("stderr", "true")]
    query += [("container", container)] if container else []
    query += [("stdin", "true")] if stdin is not None else []
    request = Request("GET", f"{PODS.path(*pod, 'exec')}?{urlencode(query)}", accept="*/*", mutates=True)
    request.protocols, request.action = (_V5, _V4) if stdin is None else (_V5,), ("exec", "Pod", pod)
    subject = f"the command in Pod {pod}"
    try:
        async with asyncio.timeout(timeout), contextlib.AsyncExitStack() as request.keep_open:
            socket = (await transport.send(request)).socket
            assert socket is not None
            if socket.protocol not in request.protocols:
                raise _old_protocol(subject)
            return await _talk(socket, stdin, subject)
    except TimeoutError:
        raise TimeoutError(f"{subject} did not end within {timeout:g} s, and may still be running") from None
    except ApiError as error:
        if stdin is not None and error.code in (400, 403) and (not error.reason or "protocol" in error.message):
            raise _old_protocol(subject) from None
        raise
    except Unreachable as error:
        raise Unreachable(f"{subject} may or may not have run: {error}") from None


def _old_protocol(subject: str) -> ExecError:
    return ExecError(
        f"{subject} needs the protocol {_V5}, which the server does not speak: "
        "without it the end of standard input cannot be sent. It came with Kubernetes 1.30"
    )


async def _talk(socket: aiohttp.ClientWebSocketResponse, stdin: bytes | None, subject: str) -> ExecResult:
    received = {channel: bytearray() for channel in (_STDOUT, _STDERR, _STATUS)}
    feeding = asyncio.create_task(_feed(socket, stdin))  # at the same time, or a command that echoes would block
    try:
        size = 0
        async for frame in socket:
            is_too_large = getattr(frame.data, "code", None) == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
            if frame.type is aiohttp.WSMsgType.BINARY and frame.data and frame.data[0] in received:
                received[frame.data[0]] += memoryview(frame.data)[1:]
                size += len(frame.data) - 1
                is_too_large = len(received[_STDOUT]) + len(received[_STDERR]) > MAX_OUTPUT or size > 2 * MAX_OUTPUT
            if is_too_large:
                raise ExecError(f"{subject} has written more than {MAX_OUTPUT // 2**20} MiB, which is the limit")
    finally:
        feeding.cancel()
    return ExecResult(_exit_code(bytes(received[_STATUS]), subject), bytes(received[_STDOUT]), bytes(received[_STDERR]))


async def _feed(socket: aiohttp.ClientWebSocketResponse, stdin: bytes | None) -> None:
    if stdin is None:
        return
    with contextlib.suppress(aiohttp.ClientError, OSError):  # the command need not read it all
        for start in range(0, len(stdin), _CHUNK):
            await socket.send_bytes(bytes([_STDIN]) + stdin[start : start + _CHUNK])
            await asyncio.sleep(0)
        await socket.send_bytes(bytes([_CLOSE, _STDIN]))


def _exit_code(status: bytes, subject: str) -> int:
    try:
        is_success = msgspec.json.decode(status, type=dict[str, object]).get("status") == "Success"
    except msgspec.DecodeError:
        raise Unreachable("the connection was cut before its exit status came") from None
    if is_success:
        return 0
    error = error_from_status(status)
    for cause in error.causes:
        if cause.reason == "ExitCode" and cause.message.isdecimal():
            return int(cause.message)
    raise ExecError(f"{subject} failed without an exit code: {error.message[:1000]}")
