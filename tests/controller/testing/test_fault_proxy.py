import asyncio
import json
import ssl
import uuid

import aiohttp
import pytest
import yaml

from trimtab.controller.testing.fault_actions import status_body
from trimtab.controller.testing.fault_proxy import FaultProxy
from trimtab.controller.testing.faults import describe_request


class ConfigMaps:
    """A bare client for one namespace's ConfigMaps, which retries nothing that it need not."""

    def __init__(self, server, namespace):
        self.url = f"{server.url}/api/v1/namespaces/{namespace}/configmaps"
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=server.ca_file)),
            headers={"Authorization": f"Bearer {server.token}", "User-Agent": "tester"},
        )

    async def create(self, name, **data):
        async with self.session.post(self.url, json={"metadata": {"name": name}, "data": data}) as response:
            await response.read()
            return response.status

    async def names(self):
        async with self.session.get(self.url) as response:
            return [item["metadata"]["name"] for item in (await response.json())["items"]]

    async def watch(self):
        return await self.session.get(self.url, params={"watch": "1", "resourceVersion": "0"}, read_bufsize=2**21)


async def next_name(watch):
    return json.loads(await watch.content.readline())["object"]["metadata"]["name"]


@pytest.fixture
async def direct(control_plane):
    namespace = f"proxy-{uuid.uuid4().hex[:8]}"
    client = ConfigMaps(control_plane, namespace)
    client.namespace = namespace
    async with client.session:
        url = f"{control_plane.url}/api/v1/namespaces"
        (await client.session.post(url, json={"metadata": {"name": namespace}}, raise_for_status=True)).release()
        yield client


@pytest.fixture
async def proxy(control_plane):
    async with FaultProxy(control_plane) as proxy:
        yield proxy


@pytest.fixture
async def client(proxy, direct):
    client = ConfigMaps(proxy, direct.namespace)
    async with client.session:
        yield client


@pytest.mark.parametrize(
    ("method", "path", "query", "described"),
    [
        ("GET", "/api/v1/pods", {}, "list pods"),
        ("GET", "/api/v1/pods", {"watch": "false"}, "list pods"),
        ("GET", "/apis/apps/v1/namespaces/a/deployments", {"watch": "true"}, "watch deployments a"),
        ("PATCH", "/apis/apps/v1/namespaces/a/deployments/b/status", {}, "patch deployments/status a/b"),
        ("GET", "/api/v1/namespaces/a", {}, "get namespaces a"),
        ("PUT", "/api/v1/namespaces/a/finalize", {}, "update namespaces/finalize a"),
        ("DELETE", "/api/v1/namespaces/a/pods", {}, "deletecollection pods a"),
        ("GET", "/apis/apps/v1", {}, "get /apis/apps/v1"),
        ("GET", "/", {}, "get /"),
    ],
)
def test_requests_are_described(method, path, query, described):
    assert str(describe_request(method, path, query)) == described


async def test_requests_pass_and_are_recorded(proxy, client, direct):
    assert await client.create("a") == 201
    assert await client.names() == ["a"]
    (await client.session.post(client.url, json={"metadata": {"generateName": "made-"}})).release()
    assert [(r.verb, r.status) for r in proxy.requests] == [("create", 201), ("list", 200), ("create", 201)]
    assert [write.name for write in proxy.writes] == await direct.names()
    first = proxy.requests[0]
    assert (first.namespace, first.user_agent) == (direct.namespace, "tester")
    assert first.started <= first.ended
    assert yaml.safe_load(proxy.kubeconfig.read_text())["clusters"][0]["cluster"]["server"] == proxy.url


async def test_the_record_is_bounded(proxy, client, monkeypatch):
    monkeypatch.setattr("trimtab.controller.testing.fault_proxy.MAX_RECORDS", 4)
    for name in "abcde":
        await client.create(name)
    assert [record.name for record in proxy.requests] == ["c", "d", "e"]


async def test_the_proxy_lends_no_credentials(client):
    async with client.session.get(client.url, headers={"Authorization": "Bearer wrong"}) as response:
        assert response.status == 401


async def test_respond_skips_and_counts(proxy, client, direct):
    fault = proxy.respond(503, verb="create", resource="configmaps", after=1, times=2)
    assert [await client.create(name) for name in "abcd"] == [201, 503, 503, 201]
    assert (fault.hits, await direct.names()) == (2, ["a", "d"])


async def test_respond_with_a_status_or_text(proxy, client):
    with proxy.respond(410, verb=["list", "watch"]):
        assert (await (await client.watch()).json())["reason"] == "Expired"
    proxy.respond(429, body="slow down", headers={"Retry-After": "2"})
    response = await client.watch()
    assert (response.status, response.headers["Retry-After"], await response.text()) == (429, "2", "slow down")
    proxy.clear()
    assert await client.names() == []


async def test_a_hung_request_is_not_forwarded(proxy, client, direct):
    fault = proxy.hang(name="a")
    hung = asyncio.create_task(client.create("a"))
    await fault.wait()
    assert await client.create("b") == 201
    assert (hung.done(), await direct.names()) == (False, ["b"])
    hung.cancel()


async def test_a_write_commits_though_its_response_is_lost(proxy, client, direct):
    proxy.lose_response(where=lambda record: record.method == "POST")
    with pytest.raises(aiohttp.ClientError):
        await client.create("a")
    assert await direct.names() == ["a"]


async def test_freeze_silences_watches_and_idle_connections_but_not_new_ones(proxy, client, direct):
    frozen_watch = await client.watch()
    await client.names()
    assert proxy.freeze().hits == 2
    on_pooled_connection = asyncio.create_task(client.create("lost"))
    first_event = asyncio.create_task(next_name(frozen_watch))
    await asyncio.sleep(0)  # the task takes the pooled connection
    new_watch = await client.watch()
    await client.create("a")
    assert await next_name(new_watch) == "a"
    assert await direct.names() == ["a"]
    assert on_pooled_connection.cancel()
    assert first_event.cancel()


async def test_cut_aborts_matching_watches_only(proxy, client):
    watch = await client.watch()
    await client.names()
    assert proxy.cut(resource="secrets").hits == 0
    assert proxy.cut(verb="watch").hits == 1
    with pytest.raises(aiohttp.ClientPayloadError):
        await watch.read()
    assert proxy.cut().hits == 1


async def test_cut_in_the_middle_of_an_event(proxy, client, direct):
    watch = await client.watch()
    proxy.cut_mid_event(resource="configmaps")
    first_bytes = asyncio.create_task(watch.content.readany())
    await direct.create("a")
    half = await first_bytes
    assert half.startswith(b'{"type":"ADDED"')
    assert b"\n" not in half
    with pytest.raises(aiohttp.ClientPayloadError):
        await watch.read()


async def test_held_events_wait_and_an_injected_one_overtakes_them(proxy, client, direct):
    watch = await client.watch()
    with proxy.hold_events(resource="configmaps") as hold:
        await direct.create("a", large="é" * 400_000)
        await direct.create("b")
        await hold.wait(2)
        proxy.inject_event({"type": "ADDED", "object": {"metadata": {"name": "injected"}}})
        assert await next_name(watch) == "injected"
    assert [await next_name(watch), await next_name(watch)] == ["a", "b"]


async def test_a_delayed_event_is_not_overtaken(proxy, client, direct):
    watch = await client.watch()
    proxy.delay_events(0.3, times=1)
    clock = asyncio.get_running_loop().time
    start = clock()
    await direct.create("a")
    await direct.create("b")
    assert [await next_name(watch), await next_name(watch)] == ["a", "b"]
    assert clock() - start >= 0.29


async def test_an_injected_error_ends_the_next_watch(proxy, client):
    error = {"type": "ERROR", "object": status_body(410)}
    proxy.inject_event(error, resource="configmaps")
    watch = await client.watch()
    assert (watch.status, json.loads(await watch.read())) == (200, error)


@pytest.mark.parametrize(("when", "stored"), [("before", []), ("after", ["a"])])
async def test_a_crash_around_a_write(proxy, client, direct, when, stored):
    seen = asyncio.get_running_loop().create_future()

    async def crash(record):
        write.cancel()
        seen.set_result(await direct.names())

    proxy.intercept(crash, when=when, abort=True, verb="create")
    write = asyncio.create_task(client.create("a"))
    assert await seen == stored
    assert await direct.names() == stored


async def test_an_intercept_can_get_in_first(proxy, client, direct):
    proxy.intercept(lambda record: direct.create(record.name), verb="create")
    assert await client.create("a") == 409


async def test_a_failing_callback_fails_the_test_and_no_task_is_left(control_plane, direct):
    async def fail(record):
        raise AssertionError("from the callback")

    tasks = asyncio.all_tasks()
    proxy = await FaultProxy(
        url=control_plane.url, ca_file=control_plane.ca_file, token=control_plane.token
    ).__aenter__()
    client = ConfigMaps(proxy, direct.namespace)
    async with client.session:
        watch = await client.watch()
        proxy.intercept(fail)
        with pytest.raises(aiohttp.ClientError):
            await client.create("a")
        with pytest.raises(AssertionError, match="from the callback"):
            await proxy.__aexit__(None, None, None)
        watch.close()
    assert asyncio.all_tasks() <= tasks


async def test_a_misspelt_match_is_refused(proxy):
    with pytest.raises(ValueError, match="'POST' is not a Kubernetes verb"):
        proxy.hang(verb="POST")
    with pytest.raises(TypeError, match="cannot match on 'kind'"):
        proxy.hang(kind="Pod")
