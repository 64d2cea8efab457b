"""The API server and the exec are real; `psql` is a stand-in that reads the scripts."""

import json
import re

import pytest

from examples.database import DatabaseReconciler
from examples.database.kinds import Database, DatabaseSpec
from examples.database.reconciler import KOPF_RECORD
from tests.support.kubelet import Kubelet, control_plane_for_pods, status_for
from trimtab.kubeapi import ObjectMeta, health_of
from trimtab.kubeapi.builtin.apps_v1 import StatefulSet
from trimtab.kubeapi.builtin.core_v1 import Secret


@pytest.fixture(scope="module")
def control_plane():
    with control_plane_for_pods() as plane:
        yield plane


@pytest.fixture
async def passwords(control_plane, kube):
    """By user, as the server has them."""
    held = {}

    async def psql(command, socket):
        script = ""
        while (frame := await socket.receive_bytes())[0] == 0:
            script += frame[1:].decode()
        for user, digits in re.findall(r'ALTER ROLE "(\w+)".*\\x(\w+)', script):
            held[user] = bytes.fromhex(digits)
        for user in re.findall(r'DROP ROLE "(\w+)"', script):
            held.pop(user, None)
        await socket.send_bytes(status_for(0))

    async with Kubelet(kube) as kubelet:
        kubelet.on_exec = psql
        await kubelet.pod("shop-0", "postgres")
        yield held


async def logins(kube):
    await kube.settle()
    assert health_of(await kube.client.get(Database, "shop")).state == "Current"
    return {secret.data["username"].decode(): secret.data["password"] for secret in await kube.client.list(Secret)}


async def test_users_follow_the_spec_and_keep_their_passwords(kube, passwords):
    manager = await kube.start(DatabaseReconciler, rbac=True)
    shop = await kube.client.create(Database(metadata=ObjectMeta(name="shop"), spec=DatabaseSpec(users=["web", "old"])))
    assert ((await kube.outcome(Database, "shop")).outcome, passwords) == ("waiting", {})
    await kube.make_ready(await kube.client.get(StatefulSet, "shop"))
    first = await logins(kube)
    assert (passwords, set(first)) == (first, {"postgres", "web", "old"})

    await kube.kill(manager)
    await kube.client.patch(shop, {"spec": {"users": ["web", "new"]}})
    await kube.start(DatabaseReconciler, rbac=True)
    second = await logins(kube)
    assert (passwords, set(second), second["web"]) == (second, {"postgres", "web", "new"}, first["web"])


async def test_it_takes_over_from_kopf(kube, passwords):
    await kube.install_crds(Database)
    metadata = ObjectMeta(
        name="shop",
        finalizers=["kopf.zalando.org/KopfFinalizerMarker"],
        annotations={KOPF_RECORD: json.dumps({"spec": {"users": ["web", "left"]}})},
    )
    shop = await kube.client.create(Database(metadata=metadata, spec=DatabaseSpec(users=["web"])))
    owner = {
        "apiVersion": "example.com/v1",
        "kind": "Database",
        "name": "shop",
        "uid": shop.metadata.uid,
        "controller": True,
    }
    login = {"metadata": {"name": "shop-web", "ownerReferences": [owner]}, "stringData": {"password": "from kopf"}}
    await kube.client.create({"apiVersion": "v1", "kind": "Secret", **login})
    passwords |= {"web": b"from kopf", "left": b"x"}

    await kube.start(DatabaseReconciler, rbac=True)
    await kube.make_ready(StatefulSet(metadata=ObjectMeta(name="shop")))
    assert await logins(kube) == passwords == {"postgres": passwords["postgres"], "web": b"from kopf"}
    taken = await kube.client.get(Database, "shop")
    assert (taken.metadata.finalizers, taken.metadata.annotations) == (["example.com/database"], {})
    await kube.client.delete(taken)
    await kube.wait_until_gone(Database, "shop")
