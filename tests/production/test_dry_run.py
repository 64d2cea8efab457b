from structlog.testing import capture_logs

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import LeaderElection
from trimtab.kubeapi import ObjectMeta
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
    made = reconciler(reconcile, writes=(ConfigMap, Secret), finalizer="example.com/f")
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
