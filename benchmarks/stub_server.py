"""A stand-in API server on loopback that serves more Pods than etcd could take in good time, and one Widget.

It has discovery, paged lists, silent watches and the Widget's status. It speaks plain HTTP and checks nothing.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
from aiohttp import web

from benchmarks.cluster import Object
from benchmarks.objects import PROBED_POD, WIDGETS, pod, pod_name, widget

_VERBS = ["get", "list", "watch", "create", "patch"]
_VERSION = {"groupVersion": "example.com/v1", "version": "v1"}
_EXPIRED = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410}


def _resource_list(group_version: str, kinds: dict[str, str]) -> Object:
    resources = [{"name": name, "kind": kind, "namespaced": True, "verbs": _VERBS} for name, kind in kinds.items()]
    return {"kind": "APIResourceList", "groupVersion": group_version, "resources": resources}


_DISCOVERY: dict[str, Object] = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {
        "kind": "APIGroupList",
        "groups": [{"name": "example.com", "versions": [_VERSION], "preferredVersion": _VERSION}],
    },
    "/api/v1": _resource_list("v1", {"pods": "Pod"}),
    "/apis/example.com/v1": _resource_list("example.com/v1", {"widgets": "Widget", "widgets/status": "Widget"}),
}


class StubServer:
    url: str

    def __init__(self, template: Object, size: int, folder: Path) -> None:
        """`template` is a Pod as a real server returns it."""
        self.token, self.ca_file, self.kubeconfig = "none", folder / "no-ca", folder / "kubeconfig"
        self.may_list = asyncio.Event()
        self.status_saved = asyncio.Event()
        self._size, self._version = size, size + 1
        self._expired = asyncio.Event()
        metadata = {**template["metadata"], "name": "@NAME@", "uid": "uid-@NAME@", "resourceVersion": "@VERSION@"}
        self._template = msgspec.json.encode({**template, "metadata": metadata})
        self._widget = widget("probe", PROBED_POD)
        self._widget["metadata"] |= {"uid": "uid-probe", "resourceVersion": "1", "generation": 1}

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        app = web.Application()
        app.add_routes([web.get(path, self._discover) for path in _DISCOVERY])
        app.router.add_get("/api/v1/pods", self._pods)
        app.router.add_get("/apis/example.com/v1/widgets", self._widgets)
        app.router.add_patch(f"{WIDGETS}/probe/status", self._save_status)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            self._write_kubeconfig()
            yield
        finally:
            await runner.cleanup()

    def force_relist(self) -> None:
        """End the Pods' watch with 410. The next list has a new label on the probed Pod."""
        self.status_saved.clear()
        self._version += 1
        self._expired.set()

    def _write_kubeconfig(self) -> None:
        config = {
            "current-context": "stub",
            "contexts": [{"name": "stub", "context": {"cluster": "stub", "user": "stub"}}],
            "clusters": [{"name": "stub", "cluster": {"server": self.url}}],
            "users": [{"name": "stub", "user": {"token": self.token}}],
        }
        self.kubeconfig.write_bytes(msgspec.json.encode(config))

    async def _discover(self, request: web.Request) -> web.Response:
        return web.json_response(_DISCOVERY[request.path])

    async def _pods(self, request: web.Request) -> web.StreamResponse:
        if "watch" in request.query:
            response = await _open_watch(request)
            await self._expired.wait()
            self._expired.clear()
            await response.write(msgspec.json.encode({"type": "ERROR", "object": _EXPIRED}) + b"\n")
            return response
        await self.may_list.wait()
        first = int(request.query.get("continue", 0))
        end = min(self._size, first + (int(request.query.get("limit", 0)) or self._size))
        items = [msgspec.Raw(self._render(index)) for index in range(first, end)]
        if end < self._size:
            return self._list("PodList", items, {"continue": str(end)})
        probed = pod(PROBED_POD, value=f"version-{self._version}")
        probed["metadata"] |= {"uid": "uid-probed", "resourceVersion": str(self._version)}
        return self._list("PodList", [*items, probed], {})

    def _render(self, index: int) -> bytes:
        return self._template.replace(b"@NAME@", pod_name(index).encode()).replace(b"@VERSION@", b"%d" % (index + 1))

    def _list(self, kind: str, items: object, metadata: Object) -> web.Response:
        body = {"kind": kind, "metadata": {"resourceVersion": str(self._version), **metadata}, "items": items}
        return web.Response(body=msgspec.json.encode(body), content_type="application/json")

    async def _widgets(self, request: web.Request) -> web.StreamResponse:
        if "watch" in request.query:
            await _open_watch(request)
            await asyncio.Event().wait()  # until the subject goes
        return self._list("WidgetList", [self._widget], {})

    async def _save_status(self, request: web.Request) -> web.Response:
        # Nothing here reads the patch: the only status that the subject can have to save is the newest label.
        await request.read()
        self._widget["status"] = {"value": f"version-{self._version}", "observedGeneration": 1}
        self._widget["metadata"]["resourceVersion"] = str(self._version + 1)
        self.status_saved.set()
        return web.json_response(self._widget)


async def _open_watch(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    return response
