import pytest
from structlog.testing import capture_logs

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import LeaderElection
from trimtab.kubeapi import ConfigError, ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret


async def test_a_dry_run_stores_nothing_and_logs_each_write_once(fault_proxy, kube):
    async def reconcile(obj, ctx):
        await ctx.apply(Secret(metadata=ObjectMeta(name="s"), string_data={"password": "hunter2"}))
        await ctx.create(ConfigMap(metadata=ObjectMeta(generate_name="made-")))
        await ctx.delete(await ctx.get(ConfigMap, "doomed"))
        edited = await ctx.get(ConfigMap, "edited")
        edited.data["value"] = "new"
        await ctx.update(edited)
        obj.status.value = ctx.now().strftime("%Y-%m-%dT%H:%M:%SZ")
        ctx.event("Done", "never sent")

    async def state():
        return [
            o.metadata.resource_version for kind in (Widget, ConfigMap, Secret) for o in await kube.client.list(kind)
        ]

    await kube.install_crds(Widget)
    await kube.apply(widget("w"), config_map("doomed"), config_map("edited", value="old"))
    before = await state()
    made = reconciler(reconcile, writes=(ConfigMap, Secret), finalizer="example.com/f", supports_dry_run=True)
    with capture_logs() as logs:
        await kube.start(made, kubeconfig=fault_proxy.kubeconfig, dry_run=True, leader_election=LeaderElection(id="l"))
        await kube.settle()
        made.enqueue((kube.namespace, "w"))
        await kube.settle()

    assert (made.runs["w"], await state()) == (2, before)
    assert not [request for request in fault_proxy.requests if request.resource in ("leases", "events")]
    lines = [line for line in logs if line["event"].startswith("Dry run")]
    assert [line["verb"] for line in lines] == ["patch", "apply", "create", "delete", "update", "update"]
    assert lines[1]["diff"]["data.password"] == {"old": None, "new": "(hidden)"}
    assert lines[4]["diff"] == {"data.value": {"old": "old", "new": "new"}}
    assert "hunter2" not in str(logs)
    assert "aHVudGVyMg" not in str(logs)


async def test_a_dry_run_calls_only_reconcile_and_only_of_a_reconciler_that_knows_of_it(kube):
    calls = []

    async def reconcile(obj, ctx):
        calls.append(("reconcile", obj.metadata.name, ctx.dry_run))

    async def other(self, *args):
        calls.append("a side effect")

    hooks = {"finalizer": "example.com/f", "finalize": other, "while_leading": other, "object_gone": other}
    with pytest.raises(ConfigError, match="supports_dry_run = True"):
        await kube.start(reconciler(reconcile, **hooks), dry_run=True)
    doomed = widget("doomed")
    doomed.metadata.finalizers = ["example.com/f"]
    await kube.client.delete(await kube.client.create(doomed))
    await kube.start(reconciler(reconcile, supports_dry_run=True, **hooks), dry_run=True)
    passing = await kube.client.create(widget("passing"))
    await kube.settle()
    await kube.client.delete(passing)
    await kube.settle()
    assert calls == [("reconcile", "passing", True)]
