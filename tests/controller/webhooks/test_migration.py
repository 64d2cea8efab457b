"""`trimtab migrate`, and the release that drops a version."""

import json

import pytest

from tests.controller.webhooks import sites
from tests.controller.webhooks.cluster import SITES_CRD, Operator, apply_as, read, read_site, store_in_v1, succeeds
from tests.controller.webhooks.sites import V2, Site, SiteV1Conversion, site, site_v1
from tests.support.processes import trimtab

pytestmark = pytest.mark.usefixtures("no_sites_afterwards")


async def stored_versions(kube):
    return (await read(kube, SITES_CRD.path))["status"]["storedVersions"]


def is_rewrite(request):
    return request.verb == "patch" and request.resource == "sites"


async def test_the_old_version_can_be_dropped_and_applies_still_prune(kube):
    await store_in_v1(kube, site_v1(theme="dark", size=3))
    async with Operator(kube, SiteV1Conversion) as operator:
        await operator.start_ready()
        await kube.wait_until(lambda: succeeds(apply_as(kube, "new", site() | {"spec": {"quota": 5}})))
        code, out, _ = await trimtab("migrate", sites.__file__, "--kubeconfig", kube.kubeconfig)
        assert (code, await stored_versions(kube)) == (0, ["v2"])
        assert "v1 can now be removed" in out
        assert {entry["apiVersion"] for entry in (await read_site(kube, V2))["metadata"]["managedFields"]} == {V2}

        await kube.install_crds(Site)
        await apply_as(kube, "old", site(replicas=3))
        spec = (await kube.client.get(Site, "shop")).spec
        assert (spec.theme, spec.replicas, spec.quota) == ("", 3, 5)
        await operator.start_ready()  # which has made a whole pass over the bundles
        assert (await read(kube, SITES_CRD.path))["spec"]["conversion"] == {"strategy": "None"}


@pytest.mark.slow
async def test_it_trims_only_when_every_object_has_been_rewritten(fault_proxy, kube):
    await store_in_v1(kube, *(site_v1(f"site-{number}") for number in range(20)))
    async with Operator(kube, SiteV1Conversion) as operator:
        await operator.start_ready()
        await kube.wait_until(lambda: succeeds(kube.client.list(Site)))
        arguments = ("migrate", sites.__file__, "--kubeconfig", fault_proxy.kubeconfig)

        with fault_proxy.respond(403, verb="list", resource="sites"):
            code, _, error = await trimtab(*arguments)
        assert (code != 0, "every namespace" in error) == (True, True)
        with fault_proxy.lose_response(where=is_rewrite, after=5):
            assert (await trimtab(*arguments))[0] != 0
        with fault_proxy.respond(422, where=is_rewrite, name="site-19"):
            code, _, error = await trimtab(*arguments)
        assert (code, "site-19" in error) == (1, True)
        assert await stored_versions(kube) == ["v1", "v2"]

        async def meddle(request):
            await kube.client.delete(site("site-18"))
            await kube.client.patch(site("site-19"), {"spec": {"notes": "edited"}})

        fault_proxy.intercept(meddle, where=is_rewrite, name="site-19", times=1)
        assert (await trimtab(*arguments))[0] == 0
        assert await stored_versions(kube) == ["v2"]
        assert (await kube.client.get(Site, "site-19")).spec.notes == "edited"
        assert "/v1" not in json.dumps([await read_site(kube, V2, f"site-{number}") for number in range(18)])
