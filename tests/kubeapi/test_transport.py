"""The transport, before the real API server behind the fault proxy."""

import asyncio
import dataclasses

import pytest

from trimtab.kubeapi import ApiError, Unreachable
from trimtab.kubeapi.chain import Link
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Throttled, TimedOut, Unauthorized

PATH = "/api/v1/namespaces/default"


@pytest.fixture
async def transport(fault_proxy):
    async with Connection.from_kubeconfig(fault_proxy.kubeconfig, None) as connection:
        yield connection.transport


@pytest.mark.parametrize(
    ("status", "retry_after", "attempts", "error"),
    [
        (429, "0", 11, Throttled),
        (503, "0", 11, Throttled),
        (429, "31", 1, Throttled),
        (429, "soon", 1, ApiError),
        (429, "-1", 1, ApiError),
        (409, "0", 1, ApiError),
        (401, "0", 1, Unauthorized),
        (307, "0", 1, ApiError),
    ],
)
async def test_what_is_retried(fault_proxy, transport, status, retry_after, attempts, error):
    fault_proxy.respond(status, headers={"Retry-After": retry_after, "Location": f"{fault_proxy.url}/version"})
    with pytest.raises(error) as raised:
        await transport.request("GET", PATH)
    assert (raised.value.code, len(fault_proxy.requests)) == (status, attempts)


async def test_a_write_whose_answer_is_lost_is_not_sent_again(fault_proxy, transport):
    await transport.request("GET", PATH)
    fault_proxy.lose_response(verb="patch")
    with pytest.raises(Unreachable):
        await transport.request("PATCH", PATH, b"{}", content_type="application/merge-patch+json")
    assert len(fault_proxy.writes) == 1


async def test_after_a_timeout_no_idle_connection_is_trusted(fault_proxy, transport):
    await asyncio.gather(*(transport.request("GET", PATH) for _ in range(5)))
    assert fault_proxy.freeze().hits == 5
    with pytest.raises(TimedOut):
        await transport.request("GET", PATH, timeout=0.2)
    assert b'"Namespace"' in await transport.request("GET", PATH)


async def test_a_stream_that_never_opens_times_out(fault_proxy, transport):
    fault_proxy.hang()
    with pytest.raises(TimedOut):
        async with transport.stream("/api/v1/namespaces?watch=true", accept="application/json", timeout=0.2):
            pass


async def test_a_reset_fails_requests_that_wait_for_a_connection_and_cancels_nobody(
    fault_proxy, transport, monkeypatch
):
    monkeypatch.setattr("trimtab.kubeapi.pools.MAX_CONNECTIONS", 4)
    with fault_proxy.hang() as hung:
        requests = [asyncio.create_task(transport.request("GET", PATH)) for _ in range(8)]
        await hung.wait(4)
        await transport.reset()
        assert {type(end) for end in await asyncio.gather(*requests, return_exceptions=True)} == {Unreachable}
    assert b'"Namespace"' in await transport.request("GET", PATH)


async def test_a_reset_fails_an_open_stream_at_once(transport):
    quiet = f"{PATH}/secrets?watch=true"
    with pytest.raises(Unreachable, match="connection was lost"):
        async with asyncio.timeout(20), transport.stream(quiet, accept="application/json", timeout=60) as stream:
            await asyncio.gather(stream.readany(), transport.reset())


async def test_a_reset_fails_a_request_whose_body_is_still_coming(fault_proxy, transport):
    answered = asyncio.Event()

    class Notice(Link):
        def answered(self, request, code, headers):
            answered.set()

    transport.links.append(Notice())
    request = asyncio.create_task(transport.request("GET", f"{PATH}/secrets?watch=true", timeout=20))
    await answered.wait()
    await transport.reset()
    with pytest.raises(Unreachable, match="connection was lost"):
        await request


async def test_the_check_before_a_write_is_made_again_after_a_wait(fault_proxy, transport):
    class Check(Link):
        def leaving(self, request):
            if fault_proxy.writes:
                raise RuntimeError("no longer the leader")

    transport.links.append(Check())
    fault_proxy.respond(429, headers={"Retry-After": "0"}, verb="patch")
    with pytest.raises(RuntimeError, match="no longer"):
        await transport.request("PATCH", PATH, b"{}")
    assert len(fault_proxy.writes) == 1
    assert b'"Namespace"' in await transport.request("GET", PATH)


async def test_a_failure_quotes_nothing_of_a_kubeconfig_that_has_an_alias(transport):
    credentials = dataclasses.replace(
        await transport.credentials.get(), alias="that cluster", server_name="hunter2.test"
    )
    async with Connection.from_credentials(credentials) as connection:
        with pytest.raises(Unreachable) as raised:
            await connection.transport.request("GET", PATH)
    assert str(raised.value) == "no answer from that cluster: its certificate is not trusted (Hostname mismatch)"


async def test_a_closed_transport_says_so(transport):
    await transport.close()
    with pytest.raises(Unreachable, match="async with"):
        await transport.request("GET", PATH)
