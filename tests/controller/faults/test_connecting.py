"""Credentials that change, proxies, addresses and certificates."""

import asyncio
import itertools
import os
import socket
import ssl
import sys
import time

import aiohttp
import pytest
import yaml

from tests.controller.faults.fronts import (
    Front,
    RecordingProxy,
    mount_service_account,
    old_style_identity,
    rotate_token,
)
from tests.controller.faults.scene import set_count, show_count, shows
from tests.support.widgets import reconciler, widget
from trimtab.controller import LeaderElection
from trimtab.controller.testing.credentials import write_kubeconfig
from trimtab.kubeapi import Client, Unreachable
from trimtab.kubeapi.builtin.coordination_v1 import Lease

NAME, ADDRESS = "api.cluster.test", "192.0.2.10"
PLUGIN = """
import datetime, json, sys, time
now = time.time()
print(now, file=open(sys.argv[1], "a"))
expiry = datetime.datetime.fromtimestamp(now + 2, datetime.UTC).isoformat()
print(json.dumps({"status": {"token": str(now + 2), "expirationTimestamp": expiry}}))
"""


@pytest.fixture
def identity(tmp_path):
    return old_style_identity(tmp_path / "tls", "127.0.0.1", "::1", NAME, ADDRESS)


def kubeconfig_for(folder, server, ca_file, user=None, **cluster):
    path = write_kubeconfig(folder / "kubeconfig", url=f"https://{server}", ca_file=ca_file, token="any")
    config = yaml.safe_load(path.read_text())
    config["clusters"][0]["cluster"] |= cluster
    config["users"][0]["user"] = user or {"token": "any"}
    path.write_text(yaml.safe_dump(config))
    return path


async def ask(kubeconfig):
    async with Client.from_kubeconfig(kubeconfig) as client:
        return await client.request("GET", "/api/v1/namespaces/default")


async def test_a_rotated_token_is_picked_up_by_requests_watches_and_the_lease(
    control_plane, kube, identity, tmp_path, monkeypatch
):
    async with Front(control_plane, identity, accepts="old".__eq__) as front:
        mount_service_account(monkeypatch, tmp_path / "account", front, identity.ca_file, kube.namespace, "old")
        election = LeaderElection(id="rotating", retry_period=0.2)
        manager = await kube.start(reconciler(show_count), kubeconfig=None, watch_timeout=1, leader_election=election)
        await kube.client.create(widget("a"))
        await shows(kube, "a", 0)

        rotate_token(tmp_path / "account", "new")
        front.accepts = "new".__eq__
        await kube.wait_until(lambda: front.refused)
        before = (await kube.client.get(Lease, "rotating")).spec
        await asyncio.sleep(1.2)  # so that the watch that the old token opened has ended
        await set_count(kube, "a", 1)
        await shows(kube, "a", 1)
        after = (await kube.wait_for(Lease, "rotating", lambda lease: lease.spec.renew_time != before.renew_time)).spec
        assert (after.holder_identity, manager.readiness_problems()) == (before.holder_identity, [])
        await kube.stop(manager)


async def test_exec_credentials_are_renewed_once_per_expiry(control_plane, identity, tmp_path):
    log = tmp_path / "runs"
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-Sc", PLUGIN, str(log)],
    }
    async with Front(control_plane, identity, accepts=lambda token: time.time() < float(token)) as front:
        kubeconfig = kubeconfig_for(tmp_path, f"127.0.0.1:{front.port}", identity.ca_file, {"exec": plugin})
        async with Client.from_kubeconfig(kubeconfig) as client, asyncio.timeout(60):
            while len(runs := log.read_text().split()) < 3:
                await asyncio.gather(*(client.request("GET", "/api/v1/namespaces/default") for _ in range(50)))
                await asyncio.sleep(0.1)
    assert all(float(later) - float(earlier) > 1.5 for earlier, later in itertools.pairwise(runs))


@pytest.mark.slow
async def test_a_plug_in_that_hangs_does_not_cost_the_lease(control_plane, kube, identity, tmp_path, monkeypatch):
    """Its first token is due at once and valid for long. The second run ends only when the test says so."""
    monkeypatch.setattr("trimtab.kubeapi.auth.exec_plugin.Issued.deadlines", lambda _: (0, time.monotonic() + 600))
    script = """cd "$0"; echo >> runs; n=0
    while [ $(wc -l < runs) = 2 ] && [ ! -e go ] && [ $((n += 1)) -lt 600 ]; do sleep 0.1; done
    echo '{"status": {"token": "t"}}'"""
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script, str(tmp_path)]}
    async with Front(control_plane, identity, accepts="t".__eq__) as front:
        kubeconfig = kubeconfig_for(tmp_path, f"127.0.0.1:{front.port}", identity.ca_file, {"exec": plugin})
        election = LeaderElection(id="slow", namespace=kube.namespace, retry_period=0.2)
        manager = await kube.start(reconciler(show_count), kubeconfig=kubeconfig, leader_election=election)
        await kube.wait_until(lambda: (tmp_path / "runs").read_text() == "\n\n")
        for _ in range(3):
            last = (await kube.wait_for(Lease, "slow")).spec.renew_time
            await kube.wait_for(Lease, "slow", lambda lease, last=last: lease.spec.renew_time != last)
        assert (tmp_path / "runs").read_text() == "\n\n"
        (tmp_path / "go").touch()
        await kube.stop(manager)


@pytest.mark.parametrize(
    ("host", "no_proxy", "own_proxy", "tunnelled"),
    [
        (NAME, "other.test", False, True),
        (NAME, "other.test, cluster.test", False, False),
        (ADDRESS, "192.0.2.128/25", False, True),
        (ADDRESS, "other.test,192.0.2.0/24", False, False),
        ("127.0.0.1", "", False, False),
        (NAME, "cluster.test", True, True),
    ],
)
async def test_the_proxy_gets_only_what_is_not_exempt(
    control_plane, identity, tmp_path, monkeypatch, host, no_proxy, own_proxy, tunnelled
):
    async def to_loopback(connector, name, port, traces=None):
        return [{"hostname": name, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    monkeypatch.setattr(aiohttp.TCPConnector, "_resolve_host", to_loopback)  # addresses pass through it too
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    async with (
        Front(control_plane, identity) as front,
        RecordingProxy(front.port) as ambient,
        RecordingProxy(front.port) as own,
    ):
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{ambient.port}")
        monkeypatch.setenv("NO_PROXY", no_proxy)
        cluster = {"proxy-url": f"http://127.0.0.1:{own.port}"} if own_proxy else {}
        assert b'"Namespace"' in await ask(
            kubeconfig_for(tmp_path, f"{host}:{front.port}", identity.ca_file, **cluster)
        )
    used, unused = (own, ambient) if own_proxy else (ambient, own)
    assert (used.tunnels, unused.tunnels) == ([f"{host}:{front.port}"] * tunnelled, [])


async def test_an_ipv6_service_address_works(control_plane, kube, identity, tmp_path, monkeypatch):
    async with Front(control_plane, identity, host="::1") as front:
        mount_service_account(monkeypatch, tmp_path / "account", front, identity.ca_file, kube.namespace, "any")
        manager = await kube.start(reconciler(show_count), kubeconfig=None)
        await kube.settle()
        await kube.client.create(widget("a", count=1))
        await shows(kube, "a", 1)
        await kube.stop(manager)


async def test_an_authority_without_key_identifiers_is_trusted_and_no_other(
    control_plane, identity, tmp_path, monkeypatch
):
    default_context = ssl.create_default_context

    def strict_context(*args, **options):  # as it is from Python 3.13 on
        context = default_context(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    async with Front(control_plane, identity) as front:
        if sys.version_info < (3, 13):
            monkeypatch.setattr(ssl, "create_default_context", strict_context)
        with pytest.raises(ssl.SSLCertVerificationError):
            await asyncio.open_connection(
                front.host, front.port, ssl=ssl.create_default_context(cafile=identity.ca_file)
            )
        assert b'"Namespace"' in await ask(kubeconfig_for(tmp_path, f"127.0.0.1:{front.port}", identity.ca_file))
        other = old_style_identity(tmp_path / "other", "127.0.0.1")
        with pytest.raises(Unreachable, match="its certificate is not trusted"):
            await ask(kubeconfig_for(tmp_path, f"127.0.0.1:{front.port}", other.ca_file))
