import asyncio
import math
import os
import ssl

import pytest

from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.auth.addresses import proxy_from_environment, server_url
from trimtab.kubeapi.auth.credentials import CredentialCache, Credentials

TLS, PROXY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "http://proxy.test:3128"


@pytest.fixture
def loads(monkeypatch):
    monkeypatch.setattr("trimtab.kubeapi.auth.credentials._MIN_RELOAD_INTERVAL", 0)
    return []


def cache_of(loads, *results):
    async def load():
        loads.append(result := results[len(loads)])
        await asyncio.sleep(0)
        if isinstance(result, Exception):
            raise result
        return Credentials("https://a.test", TLS, namespace=str(len(loads)), reload_at=result, expires_at=result)

    return CredentialCache(load)


async def test_many_refusals_cause_one_reload(loads):
    cache = cache_of(loads, math.inf, math.inf)
    refused = await cache.get()
    fresh = await asyncio.gather(*(cache.replace(refused) for _ in range(50)))
    assert {credentials.namespace for credentials in [*fresh, await cache.replace(refused)]} == {"2"}


async def test_expired_credentials_are_reloaded_once(loads):
    cache = cache_of(loads, 0, math.inf)
    await cache.get()
    assert {credentials.namespace for credentials in await asyncio.gather(*(cache.get() for _ in range(50)))} == {"2"}


async def test_a_failed_reload_keeps_the_last_credentials_but_a_failed_start_raises(loads):
    cache = cache_of(loads, ConfigError("first"), 0, ConfigError("later"))
    with pytest.raises(ConfigError, match="first"):
        await cache.get()
    assert [(await cache.get()).namespace for _ in range(3)] == ["2"] * 3
    assert len(loads) == 3


async def test_a_slow_reload_holds_up_no_request_and_outlives_one_that_gives_up(loads):
    finish = asyncio.Event()

    async def load():
        loads.append(None)
        if len(loads) > 1:
            await finish.wait()
        return Credentials("https://a.test", TLS, namespace=str(len(loads)), reload_at=0)

    cache = CredentialCache(load)
    first = await cache.get()
    assert await cache.get() is first
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(cache.replace(first), 0.01)
    assert await cache.get() is first
    finish.set()
    assert ((await cache.replace(first)).namespace, len(loads)) == ("2", 2)


@pytest.mark.parametrize(
    ("host", "no_proxy", "expected"),
    [
        ("api.a.test", "", PROXY),
        ("api.a.test", "a.test", None),
        ("api.a.test", "b.test, .A.test", None),
        ("api.a.test", "*.a.test", None),
        ("api.a.test", "b.test,*", None),
        ("api.a.test", "api.a.test:6443", None),
        ("api.a.test", "api.a.test:443", PROXY),
        ("api.aa.test", "a.test", PROXY),
        ("192.0.2.1", "192.0.2.1", None),
        ("192.0.2.1", "192.0.2.9/24", None),
        ("192.0.2.1", "192.0.2.128/25,2001:db8::/32,/", PROXY),
        ("[2001:db8::1]", "2001:db8::/32", None),
        ("localhost", "", None),
        ("127.0.0.2", "", None),
        ("[::1]", "", None),
    ],
)
def test_what_no_proxy_exempts(monkeypatch, host, no_proxy, expected):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("https_proxy", "second-choice.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_from_environment(f"https://{host}:6443") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("https://a.test/", "https://a.test"), ("https://[::1]:6443", None), ("http://a_b.test:8001/k8s/c-1", None)],
)
def test_a_server_url_keeps_its_port_and_path(text, expected):
    assert server_url(text) == (expected or text)
