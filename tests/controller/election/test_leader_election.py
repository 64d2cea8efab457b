"""Real processes fail over, and the proxy's record shows that their writes never interleave.

Takeover times are asserted by the Lease's own rules, and measured in `benchmarks/`.
"""

import asyncio
import itertools
import signal
import time
from datetime import datetime

import pytest

from tests.support.processes import Running, metric, trimtab
from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller import LeaderElection, LeadershipLost
from trimtab.controller.testing import FaultProxy
from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

BUSY = """
from tests.support.widgets import Widget
from trimtab.controller import Reconciler, Requeue

class Busy(Reconciler[Widget]):
    async def reconcile(self, widget, ctx):
        widget.status.observed_generation = (widget.status.observed_generation or 0) + 1
        return Requeue(after=0.05)
"""


def election(kube, lease=4, deadline=3, retry=0.3):
    return LeaderElection(
        id="lease", namespace=kube.namespace, lease_duration=lease, renew_deadline=deadline, retry_period=retry
    )


def work(proxy):
    return [write for write in proxy.writes if write.resource == "widgets"]


async def freeze_in_a_write(kube, leader, proxy, is_taken_over):
    """The leader wakes to a conflict, and would send its status again at once.

    At a moment of chance it could freeze between its check and its socket, a gap that no client can close.
    """
    held = []

    async def hold(write):
        leader.process.send_signal(signal.SIGSTOP)
        held.append(write)
        await kube.wait_until(is_taken_over)

    proxy.intercept(hold, verb="patch", resource="widgets", times=1)
    await kube.wait_until(lambda: held and held[0].ended)
    assert held[0].status == 409
    leader.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
async def test_a_standby_takes_over_and_writes_never_interleave(control_plane, kube, tmp_path, number):
    (tmp_path / "busy.py").write_text(BUSY)
    await kube.install_crds(Widget)
    await kube.client.create(widget("w"))
    # A released Lease must not be waited out, which a long one proves without a stopwatch.
    duration = "10m" if number == signal.SIGTERM else "4s"
    flags = [
        *(tmp_path / "busy.py", "-n", kube.namespace, "--leader-elect", "--leader-election-id=lease"),
        f"--leader-election-namespace={kube.namespace}",
        f"--leader-election-lease-duration={duration}",
        "--leader-election-renew-deadline=3s",
        "--leader-election-retry-period=300ms",
    ]
    async with (
        FaultProxy(control_plane) as one,
        FaultProxy(control_plane) as two,
        Running(*flags, "--kubeconfig", one.kubeconfig) as leader,
    ):
        await kube.wait_until(lambda: work(one))
        async with Running(*flags, "--kubeconfig", two.kubeconfig) as standby:
            await kube.wait_until(standby.is_ready)
            assert await standby.metric("trimtab_cache_objects", kind="Widget") == 1
            assert await standby.metric("leader_election_master_status") == 0
            assert (two.writes, [r.verb for r in two.requests if r.resource == "leases"]) == ([], ["list", "watch"])
            first = (await kube.client.get(Lease, "lease")).spec

            if number == signal.SIGSTOP:
                await freeze_in_a_write(kube, leader, one, lambda: len(work(two)) > 2)
            else:
                leader.process.send_signal(number)
                await kube.wait_until(lambda: len(work(two)) > 2)
            assert await leader.exited() == {signal.SIGTERM: 0, signal.SIGKILL: -9, signal.SIGSTOP: 1}[number]
            second = (await kube.client.get(Lease, "lease")).spec

    # A renewal can still be caught in that gap, and is refused.
    sent = [write for write in one.writes if (write.resource, write.status) != ("leases", 409)]
    assert max(write.started for write in sent) < min(write.started for write in work(two))
    assert (first.lease_transitions, second.lease_transitions) == (0, 1)
    assert second.holder_identity != first.holder_identity
    if number != signal.SIGTERM:
        waited = datetime.fromisoformat(second.acquire_time) - datetime.fromisoformat(first.renew_time)
        assert waited.total_seconds() >= 4


async def test_one_hung_renewal_costs_nothing_and_all_hung_stop_the_work_first(control_plane, fault_proxy, kube):
    order = []

    def worker(label):
        async def reconcile(obj, ctx):
            while True:
                order.append(label)
                await asyncio.sleep(0.02)

        return reconciler(reconcile)

    leader = await kube.start(worker("leader"), kubeconfig=fault_proxy.kubeconfig, leader_election=election(kube))
    await kube.client.create(widget("w"))
    await kube.wait_until(lambda: order)
    standby = await kube.start(worker("standby"), leader_election=election(kube), shutdown_timeout=0)
    with pytest.raises(LeadershipLost):
        await standby.client.create(config_map("refused"))

    await fault_proxy.hang(resource="leases", verb="update", times=1).wait()
    renewals = len(fault_proxy.writes)
    await kube.wait_until(lambda: len(fault_proxy.writes) > renewals + 2)
    assert metric(leader.metrics(), "leader_election_master_status") == 1

    fault_proxy.hang(resource="leases")
    await kube.wait_until(lambda: "standby" in order)
    assert [label for label, _ in itertools.groupby(order)] == ["leader", "standby"]
    with pytest.raises(LeadershipLost, match="lost the Lease"):
        await kube.stop(leader)


async def test_a_reconcile_that_blocks_past_the_deadline_sends_no_write(fault_proxy, kube):
    async def reconcile(obj, ctx):
        time.sleep(1.2)  # noqa: ASYNC251
        await ctx.create(config_map("too-late"))

    made = reconciler(reconcile, writes=(ConfigMap,))
    manager = await kube.start(made, kubeconfig=fault_proxy.kubeconfig, leader_election=election(kube, 2, 1, 0.1))
    await kube.settle()
    await kube.client.create(widget("w"))
    await kube.wait_until(lambda: made.runs and manager.readiness_problems())
    with pytest.raises(LeadershipLost):
        await kube.stop(manager)
    assert {write.resource for write in fault_proxy.writes} == {"leases"}


async def test_a_go_holder_is_waited_out_by_its_own_duration_and_a_deleted_lease_is_made_again(kube):
    theirs = {"holderIdentity": "go", "leaseDurationSeconds": 1, "renewTime": "2999-01-01T00:00:00.000000Z"}
    await kube.apply(
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lease"}, "spec": theirs}
    )
    manager = await kube.start(copier(), leader_election=election(kube, 600, 300, 0.1))
    held = await kube.wait_for(Lease, "lease", lambda lease: lease.spec.holder_identity != "go")
    await kube.client.delete(held)
    again = await kube.wait_for(Lease, "lease", lambda lease: lease.metadata.uid != held.metadata.uid)
    assert again.spec.holder_identity == held.spec.holder_identity
    assert metric(manager.metrics(), "leader_election_slowpath_total") >= 1
    await kube.stop(manager)
    released = (await kube.client.get(Lease, "lease")).spec
    assert (released.holder_identity, released.lease_duration_seconds) == ("", 1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"lease_duration": 10}, "renew-deadline.*lease-duration"),
        ({"retry_period": 9}, "renew-deadline.*retry-period"),
        ({"retry_period": 0}, "retry-period"),
        ({"id": "a,b=c"}, "leader-election-id"),
        ({"namespace": "a/b"}, "leader-election-namespace"),
    ],
)
def test_impossible_settings_are_named(options, named):
    with pytest.raises(ConfigError, match=named):
        LeaderElection(**{"id": "lease", **options})


async def test_a_deadline_longer_than_the_lease_exits_before_connecting():
    durations = ("--leader-election-lease-duration=5s", "--leader-election-renew-deadline=6s")
    code, _, error = await trimtab("run", "examples/widget.py", "--leader-elect", *durations)
    assert (code, error) == (1, "Error: the renew-deadline (6 s) must be shorter than the lease-duration (5 s)\n")
