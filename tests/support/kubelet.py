"""A kubelet's stand-in on loopback, which the real API server reaches for exec and logs."""

import asyncio
import contextlib
import json
import ssl

import trustme
from aiohttp import WSMsgType, web

from trimtab.controller.testing import ControlPlane

V5, V4 = "v5.channel.k8s.io", "v4.channel.k8s.io"


def control_plane_for_pods():
    """It passes a WebSocket on as it is, where it would otherwise translate it to SPDY."""
    return ControlPlane(apiserver_args=["--feature-gates=TranslateStreamCloseWebsocketRequests=false"])


def status_for(code):
    causes = [{"reason": "ExitCode", "message": str(code)}]
    failure = {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": causes}}
    return b"\x03" + json.dumps(failure if code else {"status": "Success"}).encode()


async def run_here(command, socket, env=None):
    """Runs the command as a child of the test."""
    try:
        process = await asyncio.create_subprocess_exec(*command, stdin=-1, stdout=-1, stderr=-1, env=env)
    except FileNotFoundError:
        failure = {"status": "Failure", "reason": "InternalError", "message": "executable file not found in $PATH"}
        await socket.send_bytes(b"\x03" + json.dumps(failure).encode())
        return

    async def feed():
        async for frame in socket:
            if frame.type is WSMsgType.BINARY and frame.data[0] == 255:
                process.stdin.close()
            elif frame.type is WSMsgType.BINARY:
                process.stdin.write(frame.data[1:])
                await process.stdin.drain()
        with contextlib.suppress(ProcessLookupError):
            process.kill()

    async def relay(channel, stream):
        while data := await stream.read(2**16):
            await socket.send_bytes(channel + data)

    feeding = asyncio.create_task(feed())
    try:
        await asyncio.gather(relay(b"\x01", process.stdout), relay(b"\x02", process.stderr))
        await socket.send_bytes(status_for(await process.wait()))
    finally:
        feeding.cancel()
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


class Kubelet:
    """`on_exec(command, socket)` and `on_logs(query, response)` say what it does."""

    def __init__(self, kube):
        self.kube, self.commands, self.protocols = kube, [], (V5, V4)
        self.on_exec, self.on_logs = run_here, None

    async def __aenter__(self):
        application = web.Application()
        application.router.add_route("*", "/exec/{rest:.*}", self._exec)
        application.router.add_get("/containerLogs/{rest:.*}", self._logs)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
        self._runner = web.AppRunner(application, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=context).start()
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._runner.addresses[0][1]}},
        }
        await self.kube.apply(
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.kube.namespace}, "status": status}
        )
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def pod(self, name="pod", container="main"):
        spec = {
            "nodeName": self.kube.namespace,
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": container, "image": "i"}],
        }
        pod = await self.kube.client.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        )
        return await self.set_state(pod, {"running": {}})

    async def set_state(self, pod, state):
        name = pod["spec"]["containers"][0]["name"]
        status = {"name": name, "image": "i", "imageID": "", "ready": False, "restartCount": 0, "state": state}
        return await self.kube.client.patch(pod, {"status": {"containerStatuses": [status]}}, status=True)

    async def _exec(self, request):
        socket = web.WebSocketResponse(protocols=self.protocols, max_msg_size=0)
        if not socket.can_prepare(request).protocol:
            raise web.HTTPForbidden
        await socket.prepare(request)
        self.commands.append(command := request.query.getall("command"))
        await self.on_exec(command, socket)
        await socket.close()
        return socket

    async def _logs(self, request):
        response = web.StreamResponse()
        await response.prepare(request)
        await self.on_logs(request.query, response)
        return response
