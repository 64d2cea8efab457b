"""Downloads from a repository on loopback, and how Apps share them."""

import base64
import gzip
from datetime import timedelta

import pytest

from tests.reconcilers.app_chart.builders import catalog
from trimtab.controller.manager import internals_of
from trimtab.kubeapi import Quantity
from trimtab.reconcilers.app_chart import Settings
from trimtab.reconcilers.app_chart.index_cache import MAX_FETCHES, MAX_FETCHES_PER_HOST, MAX_WAITING, open_index_cache
from trimtab.reconcilers.app_chart.index_download import open_downloader
from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable
from trimtab.reconcilers.app_chart.kinds import App

INDEX = "entries: {web: [{version: 1.0.0, urls: [web.tgz]}]}"


async def fetch(url, *, is_trusted=True, **settings):
    chunks = []
    async with open_downloader(Settings(**settings), is_trusted=is_trusted) as downloader:
        await downloader.download(url, chunks.append)
    return b"".join(chunks).decode()


def redirect(location):
    return {"status": 302, "headers": {"Location": location}}


async def test_five_redirects_are_followed_as_written_and_a_sixth_is_not(repository):
    repository.pages = {"/0": INDEX} | {f"/{n}": redirect(f"{n - 1}?sig=a%2Fb%7E") for n in range(1, 7)}
    assert await fetch(f"{repository.url}/5") == INDEX
    assert repository.requests[-1].raw_path == "/0?sig=a%2Fb%7E"
    with pytest.raises(IndexUnavailable, match="more than 5"):
        await fetch(f"{repository.url}/6")


async def test_a_password_goes_only_to_its_own_host(repository):
    repository.pages = {"/a": redirect(f"http://localhost:{repository.port}/b"), "/b": INDEX}
    assert await fetch(f"http://me:hunter2@127.0.0.1:{repository.port}/a") == INDEX
    assert ["Authorization" in request.headers for request in repository.requests] == [True, False]


@pytest.mark.parametrize(
    ("location", "cause"),
    [("ftp://127.0.0.1:PORT/b", "http or https"), ("http://localhost:PORT/b", "indexHosts"), ("http://[", "valid URL")],
)
async def test_each_redirect_is_checked(repository, location, cause):
    repository.pages = {"/a": redirect(location.replace("PORT", str(repository.port))), "/b": INDEX}
    with pytest.raises(IndexUnavailable, match=cause):
        await fetch(f"{repository.url}/a", index_hosts=["127.0.0.1"])
    assert repository.hits == {"/a": 1}


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
async def test_the_rule_on_addresses_is_asked_before_connecting(repository, host):
    with pytest.raises(IndexUnavailable, match="loopback or private"):
        await fetch(f"http://{host}:{repository.port}/a", is_trusted=False)
    assert not repository.hits


async def test_a_named_host_cannot_redirect_to_an_inner_one(repository):
    repository.pages = {"/a": redirect(f"http://localhost:{repository.port}/b"), "/b": INDEX}
    with pytest.raises(IndexUnavailable, match="loopback or private"):
        await fetch(f"{repository.url}/a", is_trusted=False, index_hosts=["*", "127.0.0.1"])
    assert repository.hits == {"/a": 1}


@pytest.mark.parametrize(
    ("login", "sent"), [("me:gr%C3%BC%2F", "me:grü/".encode()), ("mé:€", "mé:€".encode()), ("t%FF", b"t\xff:")]
)
async def test_a_login_is_sent_in_the_bytes_that_the_url_has(repository, login, sent):
    repository.pages = {"/é a": redirect("b"), "/b": INDEX}
    await fetch(f"http://{login}@127.0.0.1:{repository.port}/é a?s=%7e é")
    assert repository.requests[0].raw_path == "/%C3%A9%20a?s=%7e%20%C3%A9"
    assert [r.headers["Authorization"] for r in repository.requests] == [f"Basic {base64.b64encode(sent).decode()}"] * 2


async def test_what_a_trusted_catalog_fetched_is_not_given_to_another(repository):
    repository.pages["/a"] = INDEX
    async with open_index_cache(Settings(), print) as cache:
        await (trusted := cache.fetch(f"{repository.url}/a", "giantswarm")).done.wait()
        await (other := cache.fetch(f"{repository.url}/a", "team")).done.wait()
    assert (list(trusted.index), other.index, repository.hits) == (["web"], None, {"/a": 1})


async def test_a_tenants_slow_fetches_hold_up_no_other_even_for_a_url_that_both_want(repository, kube):
    repository.pages["/a"] = INDEX
    repository.open.clear()
    async with open_index_cache(Settings(index_hosts=["127.0.0.1", "localhost"]), print) as cache:
        for n in range(MAX_FETCHES + 1):
            cache.fetch(f"http://user{n}@127.0.0.1:{repository.port}/slow", "ann")
        wanted = f"http://localhost:{repository.port}/a"
        shared = cache.fetch(wanted, "ann")
        await kube.wait_until(lambda: repository.hits["/slow"] == MAX_FETCHES_PER_HOST)
        assert cache.fetch(wanted, "bob") is shared
        await kube.wait_until(lambda: repository.hits["/a"])
        assert repository.hits == {"/slow": MAX_FETCHES_PER_HOST, "/a": 1}
        repository.open.set()


async def test_the_oldest_index_makes_room_before_its_time(repository):
    large = INDEX.replace("web.tgz", "x" * 3 * 2**20)
    repository.pages = {f"/{n}": large for n in range(6)}
    settings = Settings(index_size_limit=Quantity("4Mi"), index_ttl=timedelta(hours=1))
    async with open_index_cache(settings, print) as cache:
        for n in (0, 1, 2, 3, 4, 5, 5, 4, 0):
            await cache.fetch(f"{repository.url}/{n}", "giantswarm").done.wait()
    assert repository.hits == {"/0": 2} | {f"/{n}": 1 for n in range(1, 6)}


async def test_a_catalog_with_a_login_is_not_for_other_tenants(kube, site):
    for name, url in {"login": "oci://hunter2@h/r", "query": "oci://h/r?hunter2", "open": "oci://h/r"}.items():
        await kube.client.create(catalog(url, name=name, home=site.other))
        await site.add_app(name, catalog=name, catalogNamespace=site.other)
    await site.add_app("own", site.other, catalog="login", catalogNamespace=site.other)
    await site.start()
    for name in ("login", "query"):
        message = await site.outcome("resource-not-found", name)
        assert (f"{site.other}/{name}" in message, "hunter2" in message) == (True, False)
    assert await site.written() == ["open", "own"]


async def test_the_size_limit_counts_decompressed_bytes(repository):
    repository.pages["/a"] = {"body": gzip.compress(b"#" * 2**20), "headers": {"Content-Encoding": "gzip"}}
    assert len(await fetch(f"{repository.url}/a", index_size_limit=Quantity("1Mi"))) == 2**20
    with pytest.raises(IndexUnavailable, match="indexSizeLimit"):
        await fetch(f"{repository.url}/a", index_size_limit=Quantity(2**20 - 1))


async def test_failures_have_fixed_messages(repository):
    with pytest.raises(IndexUnavailable, match=r"^its server answered 404$"):
        await fetch(f"{repository.url}/a")
    with pytest.raises(IndexUnavailable, match="TLS"):
        await fetch(f"https://127.0.0.1:{repository.port}/a")
    repository.open.clear()
    with pytest.raises(IndexUnavailable, match=r"^no complete answer came within 0.05 s$"):
        await fetch(f"{repository.url}/a", index_timeout=timedelta(seconds=0.05))


async def test_apps_that_wait_for_a_slow_host_share_its_fetches_and_leave_workers_free(repository, kube, site):
    repository.pages["/second/index.yaml"] = INDEX
    repository.open.clear()
    await site.add_catalog("slow", f"{repository.url}/first", f"{repository.url}/second")
    await site.start(index_timeout=timedelta(minutes=2), index_ttl=timedelta(minutes=2))
    waiting = [f"slow-{n}" for n in range(site.reconciler.concurrency + 4)]
    for name in waiting:
        await site.add_app(name, catalog="slow")
    await site.add_app("quick")
    await site.chart("quick")
    await kube.wait_until(lambda: all(site.reconciler.runs[name] for name in waiting))
    assert await site.written() == ["quick"]
    await kube.wait_until(lambda: internals_of(site.manager)[1][0].queue.held == MAX_WAITING, timeout=20)

    repository.open.set()
    for name in waiting:
        assert (await site.chart(name)).spec.tarball_url == f"{repository.url}/second/web.tgz"
    assert repository.hits["/second/index.yaml"] == 1
    assert repository.hits["/first/index.yaml"] < len(waiting) / 2


async def test_an_index_is_kept_even_if_it_lacks_the_app_but_a_failure_is_not(repository, kube, site):
    await site.add_catalog("http", repository.url.replace("//", "//me:hunter2@"))
    await site.start(index_ttl=timedelta(minutes=2))
    web = await site.add_app(catalog="http", version="2.0.0")
    assert await site.outcome("index-not-found") == (
        f"the index of http://***@127.0.0.1:{repository.port} cannot be read: its server answered 404"
    )
    await kube.settle()
    repository.pages["/index.yaml"] = INDEX
    repository.hits.clear()
    await site.annotate(web, {"poke": "1"})
    await site.outcome("app-version-not-found")
    await site.add_app("other", catalog="http")
    await site.chart("other")
    assert repository.hits == {"/index.yaml": 1}


async def test_a_missing_version_is_looked_for_again_with_one_event(repository, kube, site):
    repository.pages["/index.yaml"] = INDEX
    await site.add_catalog("http", repository.url)
    await site.start(index_ttl=timedelta(seconds=0.1))
    await site.add_app(catalog="http", version="2.0.0")
    await kube.wait_until(lambda: repository.hits["/index.yaml"] >= 3)
    repository.pages["/index.yaml"] = INDEX.replace("1.0.0", "2.0.0")
    await site.chart()
    await site.outcome("")
    await kube.settle()
    assert [(event.reason, event.count) for event in await kube.events(App, "web")] == [("AppVersionNotFound", 1)]
