"""What the tests put round the real API server: a Service's stand-in, and replicas as they are installed."""

import asyncio
import base64
import contextlib
import itertools
import json
import uuid

from tests.controller.webhooks import sites
from tests.support.processes import free_address
from trimtab.controller.manifests.crds import crd_for
from trimtab.controller.testing.seeding import install_crds
from trimtab.controller.webhooks import manifests
from trimtab.controller.webhooks.certificates.bundles import Target, calls_to_us, targets_of
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import Installation
from trimtab.controller.webhooks.registration import unregister, until_loaded
from trimtab.kubeapi import ApiError, NotFound
from trimtab.kubeapi.builtin.core_v1 import Secret

SITES_CRD = Target.of_crd(sites.CRD)


def free_port():
    return int(free_address().rpartition(":")[2])


async def read(kube, path):
    return json.loads(await kube.client.request("GET", path))


async def read_site(kube, api_version, name="shop"):
    return await read(kube, f"/apis/{api_version}/namespaces/{kube.namespace}/sites/{name}")


async def put(kube, obj):
    path = f"/apis/{obj['apiVersion']}/namespaces/{kube.namespace}/sites/{obj['metadata']['name']}"
    return json.loads(await kube.client.request("PUT", path, json.dumps(obj).encode()))


async def apply_as(kube, manager, obj):
    path = f"/apis/{obj['apiVersion']}/namespaces/{kube.namespace}/sites/{obj['metadata']['name']}"
    body, kind = json.dumps(obj).encode(), "application/apply-patch+yaml"
    return json.loads(await kube.client.request("PATCH", f"{path}?fieldManager={manager}", body, content_type=kind))


async def succeeds(request):
    with contextlib.suppress(ApiError):
        return await request
    return None


async def drop_sites(kube):
    await unregister(kube.client, "nobody", [sites.CRD])
    with contextlib.suppress(NotFound):
        await kube.client.request("DELETE", SITES_CRD.path)

    async def is_gone():
        return not await succeeds(kube.client.request("GET", SITES_CRD.path))

    await kube.wait_until(is_gone)


async def store_in_v1(kube, *objects):
    """As the release before the one with v2 did."""
    await install_crds(kube.client, [crd_for([sites.SiteV1])])
    for obj in objects:
        await apply_as(kube, "old", obj)


class Service:
    """Sends each new connection to the next of the ports that `backends` gives."""

    def __init__(self):
        self.backends = list
        self.routed = []
        self._turns, self._writers = itertools.count(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self.cut()

    async def cut(self):
        """So that the next call is on a new connection."""
        for writer in list(self._writers):
            with contextlib.suppress(OSError):  # the other side has just left
                writer.write_eof()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(5):
                while self._writers:  # noqa: ASYNC110 (until the API server has noticed)
                    await asyncio.sleep(0.001)

    async def _relay(self, reader, writer):
        self._writers.add(writer)
        with contextlib.suppress(OSError), contextlib.closing(writer):
            if ports := self.backends():
                self.routed.append(port := ports[next(self._turns) % len(ports)])
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                with contextlib.closing(far_writer):
                    pipes = [asyncio.create_task(_pipe(*ends)) for ends in ((reader, far_writer), (far_reader, writer))]
                    await asyncio.wait(pipes, return_when=asyncio.FIRST_COMPLETED)
        self._writers.discard(writer)


async def _pipe(reader, writer):
    with contextlib.suppress(OSError, RuntimeError):
        while data := await reader.read(65536):
            writer.write(data)


class Operator:
    """Installed from the generated manifests, behind a Service that routes only to replicas that are ready."""

    def __init__(self, kube, *classes, namespace=None, scope=None):
        self.kube, self.classes, self.service = kube, classes, Service()
        self.hooks = Hooks(cls for cls in classes if not hasattr(cls, "reconcile"))
        self.name, self.namespace = f"hooks-{uuid.uuid4().hex[:8]}", namespace or kube.namespace
        self.scope = [kube.namespace] if scope is None else scope
        self.ports = {}
        self.service.backends = lambda: [port for one, port in self.ports.items() if not one.readiness_problems()]

    async def __aenter__(self):
        await self.service.__aenter__()
        self.installation = Installation(self.name, self.namespace, self.service.url)
        self.targets = targets_of(self.hooks, self.installation)
        self.configurations = manifests.configurations(self.hooks, self.installation, self.scope)
        self.crds = [crd_for([sites.Site, sites.SiteV1], converted=[sites.SiteV1])] if self.hooks.conversions else []
        self.crds = manifests.with_conversion(self.crds, self.hooks, self.installation)
        await self.install()
        return self

    async def __aexit__(self, *_):
        for replica in list(self.ports):
            await self.stop(replica)
        await unregister(self.kube.client, self.name, list(self.hooks.converted_kinds), self.namespace)
        await self.service.__aexit__()

    async def install(self):
        await install_crds(self.kube.client, self.crds)
        for configuration in self.configurations:
            await self.kube.client.apply(configuration)
        await until_loaded(self.kube.client)

    async def start(self, **options):
        port = free_port()
        replica = await self.kube.start(
            *self.classes,
            install_crds=False,
            register_webhooks=False,
            webhook_bind_address=f"127.0.0.1:{port}",
            webhook_name=self.name,
            webhook_namespace=self.namespace,
            **options,
        )
        self.ports[replica] = port
        return replica

    async def start_ready(self, **options):
        replica = await self.start(**options)
        await self.kube.wait_until(lambda: not replica.readiness_problems())
        await until_loaded(self.kube.client)
        return replica

    async def stop(self, replica):
        del self.ports[replica]
        await self.kube.stop(replica)

    async def kill(self, replica):
        del self.ports[replica]
        await self.kube.kill(replica)

    async def secret(self):
        return await self.kube.client.get(Secret, self.name, namespace=self.namespace)

    async def stored(self):
        data = (await read(self.kube, f"/api/v1/namespaces/{self.namespace}/secrets/{self.name}")).get("data", {})
        return {name: base64.b64decode(value) for name, value in data.items()}

    async def bundles(self):
        objects = [await read(self.kube, target.path) for target in self.targets]
        configs = [config for obj in objects for _, config in calls_to_us(obj, self.installation)]
        return {base64.b64decode(config.get("caBundle", "")) for config in configs}

    async def is_trusted(self):
        return await self.bundles() == {(await self.stored())["ca.crt"]}

    async def versions(self):
        """Of the Secret, and of everything that holds a bundle."""
        objects = [await read(self.kube, target.path) for target in self.targets]
        return [(await self.secret()).metadata.resource_version, *(o["metadata"]["resourceVersion"] for o in objects)]
