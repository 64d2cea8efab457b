"""`trimtab capture`, and loading what it prints into another control plane."""

import pytest
import yaml

from tests.support.processes import free_address, trimtab
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller.testing import ControlPlane, Environment
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.kubeapi.builtin.rbac_v1 import ClusterRole
from trimtab.kubeapi.managed_fields import SHARED_ANNOTATION
from trimtab.tools.capture import _portable

PAGES = 150  # more than a run's history keeps


@pytest.fixture(scope="module")
def laptop():
    with ControlPlane() as plane:
        yield plane


def site_reconciler():
    async def reconcile(obj, ctx):
        pages = await ctx.list(ConfigMap, labels="page")
        login, theme = await ctx.get(Secret, "login"), await ctx.find(ConfigMap, "theme")
        await ctx.apply(config_map("index", pages=str(len(pages))))
        await ctx.apply(ClusterRole(metadata=ObjectMeta(name=obj.metadata.namespace)), track=True)
        await ctx.prune(ConfigMap, ClusterRole)
        obj.status.value = f"{len(pages)} {sorted(login.data)} {theme}"

    async def finalize(self, obj, ctx):
        if obj.spec.count:
            raise LookupError(f"still has {len(await ctx.list(ClusterRole, owned=True))}")

    return reconciler(
        reconcile,
        reads=(Secret,),
        writes=(ConfigMap, ClusterRole),
        finalizer="test.trimtab.dev/site",
        finalize=finalize,
    )


@pytest.fixture
async def capture(kube):
    address = free_address()
    login = ObjectMeta(name="login", annotations={"copy": "hunter2-hunter2"})
    await kube.apply(Secret(metadata=login, data={"password": b"hunter2-hunter2"}), config_map("unread"))
    await kube.start(site_reconciler(), why_bind_address=address)

    async def run(*flags, kubeconfig=kube.kubeconfig):
        await kube.settle()
        arguments = ["capture", "widget/w", "-n", kube.namespace, "--address", address, "--kubeconfig", str(kubeconfig)]
        return await trimtab(*arguments, *flags)

    return run


async def test_a_run_is_repeated_on_another_control_plane(kube, capture, laptop, tmp_path):
    await kube.apply(*(config_map(f"page-{number}", {"page": ""}) for number in range(PAGES)), widget("w"))
    text = (await capture()).stdout
    assert f"# Read, and not found: ConfigMap {kube.namespace}/theme" in text
    assert not any(word in text for word in ("hunter2", "aHVudGVy", "unread"))
    assert "aHVudGVy" in (await capture("--secrets")).stdout
    (tmp_path / "capture.yaml").write_text(text)

    async with Environment(laptop.kubeconfig) as home:
        await home.apply(tmp_path / "capture.yaml")
        loaded = await home.client.get(Widget, "w", namespace=kube.namespace)
        index = await home.client.get(ConfigMap, "index", namespace=kube.namespace)
        assert loaded.status.value == f"{PAGES} ['password'] None"
        assert index.metadata.owner_references[0].uid == loaded.metadata.uid

        await home.start(site_reconciler())
        assert await home.outcome(Widget, "w", namespace=kube.namespace) == ("success", None)
        assert await home.client.get(Widget, "w", namespace=kube.namespace) == loaded
        await home.client.delete(loaded)
        await home.wait_until_gone(ClusterRole, kube.namespace)


async def test_an_object_in_deletion_whose_owner_is_elsewhere(kube, capture, laptop, tmp_path):
    owner = await kube.client.get(ConfigMap, "unread")
    made = await kube.client.create(widget("w", count=1))
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "unread", "uid": owner.metadata.uid}
    await kube.client.patch(made, {"metadata": {"ownerReferences": [reference]}})
    await kube.settle()
    await kube.client.delete(made)
    assert str((await kube.outcome(Widget, "w")).exception) == "still has 1"
    (tmp_path / "capture.yaml").write_text((await capture()).stdout)
    await kube.client.patch(made, {"spec": {"count": 0}})

    async with Environment(laptop.kubeconfig) as home:
        await home.apply(tmp_path / "capture.yaml")
        await home.start(site_reconciler())
        assert str((await home.outcome(Widget, "w", namespace=kube.namespace)).exception) == "still has 1"
        loaded = await home.client.get(Widget, "w", namespace=kube.namespace)
        assert [each.name for each in loaded.metadata.owner_references] == ["unread", "default"]
        await home.client.patch(loaded, {"spec": {"count": 0}})


async def test_what_the_user_may_not_read_is_named_and_left_out(fault_proxy, kube, capture):
    await kube.apply(widget("w"))
    fault_proxy.respond(403, resource="secrets")
    result = await capture(kubeconfig=fault_proxy.kubeconfig)
    assert (result.exit_code, f"cannot read secrets {kube.namespace}/login" in result.stderr) == (0, True)
    kinds = {each["kind"] for each in yaml.safe_load_all(result.stdout) if each}
    assert kinds == {"CustomResourceDefinition", "Widget", "ConfigMap", "ClusterRole"}


def test_a_secret_keeps_the_owner_in_its_marks_and_no_digest():
    annotations = {SHARED_ANNOTATION: "example.com/v1 Site 1234 0123abcd shop/home", "copy": "a b c d e"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": annotations}}
    assert list(_portable(secret, False)["metadata"]["annotations"].values()) == [
        "example.com/v1 Site 1234 - shop/home",
        "(hidden)",
    ]
