import asyncio
from collections import Counter

import pytest
from aiohttp import web

from tests.reconcilers.app_chart.builders import OCI, Site
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import Namespace
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart, HelmRelease


@pytest.fixture
async def site(kube):
    site = Site(kube)
    await kube.install_crds(App, Catalog, Chart, HelmRelease)
    for name in (site.charts, site.other):
        await kube.client.create(Namespace(metadata=ObjectMeta(name=name)))
    await site.add_catalog("shelf", OCI)
    return site


class Repository:
    """`pages` maps a path to a body or to the arguments of a response. Answers wait while `open` is clear."""

    def __init__(self):
        self.pages, self.hits, self.requests = {}, Counter(), []
        self.open = asyncio.Event()
        self.open.set()

    async def handle(self, request):
        self.hits[request.path] += 1
        self.requests.append(request)
        await self.open.wait()
        page = self.pages.get(request.path, {"status": 404, "text": "a page of the server's"})
        return web.Response(**page) if isinstance(page, dict) else web.Response(text=page)


@pytest.fixture
async def repository():
    served = Repository()
    runner = web.ServerRunner(web.Server(served.handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    served.port = runner.addresses[0][1]
    served.url = f"http://127.0.0.1:{served.port}"
    yield served
    served.open.set()
    await runner.cleanup()
