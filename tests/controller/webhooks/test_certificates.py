"""Replicas share one certificate, keep every bundle right, and rotate with no failed request."""

import asyncio
import base64
import json
import random
import signal
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from tests.controller.webhooks import sites
from tests.controller.webhooks.cluster import Operator, free_port, read_site, succeeds
from tests.controller.webhooks.sites import V1, SiteReconciler, SiteV1Conversion, SiteWebhook, site, site_v1
from tests.support.processes import Running
from trimtab.controller import Denied, LeaderElection, Webhook
from trimtab.controller.webhooks.certificates.bundles import calls_to_us
from trimtab.controller.webhooks.certificates.rotation import grace_for, next_step_time, rotated
from trimtab.controller.webhooks.registration import until_loaded
from trimtab.kubeapi import ApiError, ObjectMeta
from trimtab.kubeapi.builtin.coordination_v1 import Lease, LeaseSpec
from trimtab.kubeapi.builtin.core_v1 import Pod, Secret

pytestmark = pytest.mark.usefixtures("no_sites_afterwards")
HOOKS = (SiteWebhook, SiteV1Conversion)


async def write(kube, name):
    """It needs defaulting, validation and conversion."""
    assert (await kube.client.create(site_v1(name)))["metadata"]["labels"] == {"defaulted": "yes"}


async def set_bundles(operator, bundle):
    for target in operator.targets:
        obj = json.loads(await operator.kube.client.request("GET", target.path))
        steps = [
            {"op": "add", "path": f"{pointer}/caBundle", "value": base64.b64encode(bundle).decode()}
            for pointer, _ in calls_to_us(obj, operator.installation)
        ]
        await operator.kube.client.request(
            "PATCH", target.path, json.dumps(steps).encode(), content_type="application/json-patch+json"
        )


async def test_replicas_that_start_together_share_one_authority_and_a_restart_changes_nothing(kube):
    async with Operator(kube, *HOOKS) as operator:
        replicas = await asyncio.gather(*(operator.start_ready() for _ in range(3)))
        assert (await operator.stored())["ca.crt"].count(b"BEGIN CERTIFICATE") == 1
        for port in list(operator.ports.values()):
            operator.service.backends = lambda port=port: [port]
            await operator.service.cut()
            await write(kube, f"through-{port}")
            assert operator.service.routed[-1] == port

        before = await operator.versions()
        for replica in replicas:
            await operator.stop(replica)
        await operator.start_ready()
        assert await operator.versions() == before


@pytest.mark.slow
async def test_no_write_fails_through_two_rotations_while_a_replica_lags_and_others_are_killed(fault_proxy, kube):
    async with Operator(kube, *HOOKS) as operator:
        await operator.start_ready(webhook_cert_lifetime=10, kubeconfig=fault_proxy.kubeconfig)
        fault_proxy.delay_events(3)
        doomed = await operator.start_ready(webhook_cert_lifetime=10)
        keys, last, count = set(), await operator.stored(), 0
        while len(keys) < 3:
            await operator.service.cut()
            await write(kube, f"site-{(count := count + 1)}")
            if (stored := await operator.stored()) != last:
                await operator.kill(doomed)
                last, doomed = stored, await operator.start(webhook_cert_lifetime=10)
            keys.add(stored["tls.key"])
        await kube.wait_until(operator.is_trusted)


async def test_whatever_happens_to_a_bundle_or_the_secret_is_mended(kube):
    async with Operator(kube, *HOOKS) as operator:
        await operator.start_ready()
        held = await operator.stored()
        for bundle in (b"", trustme.CA().cert_pem.bytes()):
            await set_bundles(operator, bundle)
            await kube.wait_until(operator.is_trusted)
        for configuration in operator.configurations:
            await kube.client.delete(configuration)
        await operator.install()
        await kube.wait_until(operator.is_trusted)

        await kube.client.delete(await operator.secret())
        assert await kube.wait_until(operator.stored) == held
        await kube.wait_until(lambda: succeeds(kube.client.create(site())))


async def test_a_replica_serves_while_another_holds_the_lease(kube):
    held = LeaseSpec(holder_identity="another", lease_duration_seconds=3600, renew_time=datetime.now(UTC))
    await kube.client.create(Lease(metadata=ObjectMeta(name="sites"), spec=held))
    async with Operator(kube, SiteReconciler, *HOOKS) as operator:
        await operator.start_ready(leader_election=LeaderElection(id="sites", namespace=kube.namespace))
        await write(kube, "shop")
        assert not (await read_site(kube, V1)).get("status")


async def test_webhooks_that_fail_closed_do_not_lock_their_operator_out(kube):
    def refusing(model):
        class Refusing(Webhook[model]):
            name = model.__name__.lower()

            async def validate(self, obj, request):
                raise Denied("metadata.name", "is never welcome")

        return Refusing

    def pod(namespace):
        spec = {"containers": [{"name": "operator", "image": "operator"}]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec}

    async with Operator(kube, *map(refusing, (Pod, Secret, Lease)), scope=[]) as operator:
        with pytest.raises(ApiError, match="failed calling webhook"):
            await kube.client.create(pod("default"))
        await kube.client.create(pod(kube.namespace))
        await kube.client.create(Lease(metadata=ObjectMeta(name="node", namespace="kube-node-lease")))
        await operator.start_ready(leader_election=LeaderElection(id="own", namespace=kube.namespace))
        await kube.wait_for(Lease, "own", lambda lease: lease.spec.holder_identity)
        with pytest.raises(ApiError, match="is never welcome"):
            await kube.client.create(pod("default"))


async def test_a_dry_run_gets_the_same_verdict_and_a_dry_operator_writes_no_certificate(fault_proxy, kube):
    async with Operator(kube, *HOOKS) as operator:
        await operator.stop(await operator.start_ready())
        await operator.start_ready(dry_run=True, kubeconfig=fault_proxy.kubeconfig)
        path = f"/apis/{V1}/namespaces/{kube.namespace}/sites?dryRun=All"
        preview = await kube.wait_until(
            lambda: succeeds(kube.client.request("POST", path, json.dumps(site_v1()).encode()))
        )
        assert json.loads(preview)["metadata"]["labels"] == {"defaulted": "yes"}
        with pytest.raises(ApiError, match="is not welcome"):
            await kube.client.request("POST", path, json.dumps(site_v1(theme="ugly")).encode())
        assert (await kube.client.list(sites.Site), fault_proxy.writes) == ([], [])


async def test_files_that_someone_else_renews_are_served_and_reloaded(kube, tmp_path):
    def issue():
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(tmp_path / "tls.crt")
        issued.private_key_pem.write_to_path(tmp_path / "tls.key")
        return authority.cert_pem.bytes()

    async with Operator(kube, SiteWebhook, SiteV1Conversion) as operator:
        await set_bundles(operator, issue())
        await operator.start_ready(webhook_cert_dir=tmp_path)
        await kube.wait_until(lambda: succeeds(kube.client.create(site("first"))))
        await set_bundles(operator, issue())
        await until_loaded(kube.client)
        await operator.service.cut()
        await kube.wait_until(lambda: succeeds(kube.client.create(site("second"))))
        assert await kube.client.list(Secret) == []


@pytest.mark.slow
async def test_a_replica_answers_for_a_while_after_sigterm(kube):
    async with Operator(kube, *HOOKS) as operator:
        port = free_port()
        operator.service.backends = lambda: [port]
        flags = ["--webhook-name", operator.name, "--webhook-namespace", kube.namespace, "-n", kube.namespace]
        async with Running(
            sites.__file__, *flags, f"--webhook-bind-address=127.0.0.1:{port}", "--kubeconfig", kube.kubeconfig
        ) as replica:
            await kube.wait_until(replica.is_ready)
            await kube.wait_until(lambda: succeeds(kube.client.create(site())))
            replica.process.send_signal(signal.SIGTERM)
            routed_until, count = asyncio.get_running_loop().time() + 3, 0
            while asyncio.get_running_loop().time() < routed_until:
                await write(kube, f"late-{(count := count + 1)}")
                if count % 2:
                    await operator.service.cut()
            assert not await replica.is_ready()
            assert await replica.exited() == 0


def test_whenever_replicas_look_the_served_certificate_is_valid_and_long_trusted():
    lifetime, hosts = timedelta(days=365), {"hooks.example.svc"}
    for rng in map(random.Random, range(5)):
        now = published_at = datetime(2030, 1, 1, tzinfo=UTC)
        held, served = rotated(None, hosts, now, lifetime, None), set()
        while len(served) < 4:
            now = next_step_time(held, hosts, now, lifetime, published_at) + timedelta(hours=rng.uniform(0, 240))
            before, held = held, rotated(held, hosts, now, lifetime, published_at)
            assert before.serving.certificate.not_valid_after_utc > now
            if held.serving != before.serving:
                assert now >= published_at + grace_for(lifetime)
            for bundle in (before, held):
                assert any(map(held.serving.is_issued_by, (*bundle.former, bundle.authority.certificate)))
            published_at = now if held.bundle != before.bundle else published_at
            served.add(held.serving.certificate)
        assert len(held.former) <= 2
