"""Today's code takes over a cluster that 0.1.0 left, and changes nothing but to add a `Ready` condition."""

import pytest

from tests.release.site_operator import Site
from tests.release.stored import read, reconcilers, restore
from tests.release.surface import released
from trimtab.controller.testing import ControlPlane, Environment
from trimtab.kubeapi import NotFound
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.volume_overlay import VolumeOverlay

SITE = "/apis/release.trimtab.dev/v1/namespaces/sites/sites/home"


@pytest.mark.slow
async def test_stored_objects_are_taken_over_unchanged():
    objects = released("objects.yaml")
    with ControlPlane() as plane:  # its own, since the objects have fixed namespaces and some have none
        async with Environment(plane.kubeconfig) as kube:
            await kube.apply(*released("crds.yaml"))
            await restore(kube, objects)
            before = await read(kube.client, objects)

            await kube.start(*reconcilers(), install_crds=False, namespaces=[])
            await kube.settle()
            after = await read(kube.client, objects)
            was, now = before.pop(SITE), after[SITE]
            *kept, ready = now["status"]["conditions"]
            assert after == before | {SITE: now}
            assert (now["spec"], now["status"] | {"conditions": kept}) == (was["spec"], was["status"])
            assert (ready["type"], ready["status"]) == ("Ready", "True")
            assert now["metadata"]["finalizers"] == was["metadata"]["finalizers"]
            await kube.install_crds(Site, VolumeOverlay)
            await kube.settle()
            assert await read(kube.client, objects) == after

            # Unchanged because they are right, and not because they are no longer recognised.
            site = await kube.client.get(Site, "home", namespace="sites")
            await kube.client.patch(site, {"spec": {"page": "Changed"}})
            await kube.wait_for(ConfigMap, "home", lambda page: page.data["index.html"] == "Changed", namespace="sites")

            await kube.client.delete(await kube.client.get(VolumeOverlay, "company-ca", namespace="volume-overlay"))
            await kube.wait_for(
                Deployment, "web", lambda web: len(web.spec.template.spec.volumes) == 1, namespace="volume-overlay"
            )

            finalized = [path for path, obj in objects.items() if obj["metadata"].get("finalizers")]
            finalized = [path for path in finalized if "/persistentvolumes/" not in path]
            assert {objects[path]["kind"] for path in finalized} >= {"Site", "App", "ComponentClassDefinition"}
            for path in finalized:
                await kube.client.request("DELETE", path)
            await kube.settle()
            for path in finalized:
                with pytest.raises(NotFound):
                    await kube.client.request("GET", path)
