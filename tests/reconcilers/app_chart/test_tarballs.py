"""URLs, the choice of a repository, and what an index gives."""

import asyncio
from datetime import timedelta

import pytest

from tests.reconcilers.app_chart.builders import AO, NOW, OCI, app, catalog, chart
from trimtab.reconcilers.app_chart.index_hosts import HostRules
from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable, parse_index
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.repositories import (
    has_index,
    plan_rotation,
    tarball_from_index,
    tarball_without_index,
)
from trimtab.reconcilers.app_chart.urls import has_credentials, hide_credentials, join, server_of, shown

A, B, C = "https://h/main", "https://h/main/eu/", "oci://h/c"


@pytest.mark.parametrize(
    ("repository", "relative", "expected"),
    [
        ("https://h", "a.tgz", "https://h/a.tgz"),
        ("https://h//r/", "/d//a.tgz", "https://h/r/d/a.tgz"),
        ("https://h/r/s", "./../a.tgz", "https://h/r/a.tgz"),
        ("https://h/r", "../../../a.tgz", "https://h/a.tgz"),
        ("https://h/r?k=1", "a.tgz", "https://h/r/a.tgz?k=1"),
        ("https://h/r?k=1", "a%2B b.tgz?sig=%2F//..", "https://h/r/a%2B b.tgz?sig=%2F//.."),
        ("https://u:p@h:8/r", "//cdn/a.tgz", "https://u:p@h:8/r/a.tgz"),
        ("oci://h/r", "web:1.0+b", "oci://h/r/web:1.0+b"),
    ],
)
def test_join(repository, relative, expected):
    assert join(repository, relative) == expected


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://h:8/r", "https://h:8/r"),
        ("https://cdn.example.com/npm/@scope/r", "https://cdn.example.com/npm/@scope/r"),
        ("https://hunter2@h/r", "https://***@h/r"),
        ("https://me:hunter2@h/r", "https://***@h/r"),
        ("https://me:hun/te r@2@h/r", "https://***@h/r"),
        ("https://hun/ter2@h/r", "https://***@h/r"),
        ("https://me:hun#ter2@h/r", "https://***@h/r"),
        ("https://me:hun?ter2@h/r", "https://***"),
        ("me:hunter2@h/r", "***@h/r"),
        ("https://h/r?sig=hunter2", "https://h/r?***"),
        ("https://h.example/r?who=me@h&hunter2", "https://h.example/r?***"),
        ("oci://me:hunter2@h?hunter2", "oci://***@h?***"),
    ],
)
def test_no_login_or_query_is_shown(url, expected):
    assert (shown(url), has_credentials(url)) == (expected, url != expected)


@pytest.mark.parametrize(
    "text", ['get "https://hunter2@cdn/a?hunter2": 403', "pull me:hunter2@h/web:1: 403", "GET /web?k=hunter2 2: 403"]
)
def test_another_programs_message_loses_its_logins_and_queries(text):
    hidden = hide_credentials(text, "oci://me:hunter2@h/web:1?k=hunter2 2")
    assert ("hunter2" in hidden, hidden.endswith(": 403")) == (False, True)


def test_a_server_is_the_same_in_every_spelling():
    assert {server_of(url) for url in ("https://h/a", "HTTPS://me@H.:443", "http://h:0443?x")} == {("h", 443)}


def failing(switched_at=None, current=A):
    annotations = {AO + "repository": current} | ({AO + "repository-switch-ts": switched_at} if switched_at else {})
    return chart(annotations=annotations, release="chart-pull-failed")


@pytest.mark.parametrize(
    ("stored", "order", "switched_at", "retry_after"),
    [
        (None, [A, B, C], None, None),
        (
            chart(annotations={AO + "repository": C, AO + "repository-switch-ts": "x"}, tarballURL=B),
            [C, A, B],
            None,
            None,
        ),
        (chart(annotations={AO + "repository": "gone"}, tarballURL=B + "a.tgz"), [B, C, A], None, None),
        (chart(tarballURL="oci://h/c-eu/a:1"), [A, B, C], None, None),
        (failing(), [B, C, A], "2030-01-01T12:00:00Z", 60),
        (failing("soon", C), [A, B, C], "2030-01-01T12:00:00Z", 60),
        (failing(None, "gone"), [A, B, C], "2030-01-01T12:00:00Z", 60),
        (failing("2030-01-01T11:59:00Z"), [B, C, A], "2030-01-01T12:00:00Z", 60),
        (failing("2030-01-01T11:59:01Z"), [A, B, C], "2030-01-01T11:59:01Z", 1),
    ],
)
def test_rotation(stored, order, switched_at, retry_after):
    rotation = plan_rotation(catalog(A, B, A, C), stored, NOW, timedelta(seconds=60))
    assert (rotation.order, rotation.switched_at) == (order, switched_at)
    assert rotation.retry_after == (retry_after and timedelta(seconds=retry_after))
    assert plan_rotation(catalog(A, B, C, internal=True), stored, NOW, timedelta(seconds=60)).order == order[:1]


def test_trailing_slashes_do_not_make_a_repository_the_longest_prefix():
    shelf, stored = catalog("oci://h/c//", "oci://h/c/2"), chart(tarballURL="oci://h/c/2/web:1")
    assert plan_rotation(shelf, stored, NOW, timedelta(seconds=60)).order[0] == "oci://h/c/2"


@pytest.mark.parametrize("shelf", [catalog(OCI, OCI), catalog(storage={"URL": OCI})])
def test_one_repository_needs_no_annotations(shelf):
    rotation = plan_rotation(shelf, failing("x"), NOW, timedelta(seconds=60))
    assert (rotation.order, rotation.retry_after) == ([OCI], None)
    assert set(rotation.annotations(tarball_without_index(OCI, app(), shelf)).values()) == {None}


def test_without_an_index():
    assert [has_index(url, catalog(internal=internal)) for url, internal in [(A, False), (A, True), (C, False)]] == [
        True,
        False,
        False,
    ]
    assert tarball_without_index(C, app(version="v1.2"), catalog()) == (C, "oci://h/c/web:1.2", "1.2")
    assert tarball_without_index(C, app(version="1+b"), catalog()) == (C, "oci://h/c/web:1_b", "1+b")
    assert tarball_without_index(A, app(version="1+b"), catalog()).url == "https://h/main/web-1+b.tgz"
    assert tarball_without_index(A, app(version="vv1"), catalog()) == (A, "https://h/main/web-v1.tgz", "v1")


@pytest.mark.parametrize(
    ("repository", "subject"),
    [
        ("", app()),
        ("charts", app()),
        ("oci://[", app()),
        ("oci://u:hunter2@h:x", app()),
        (A, app(version="v")),
        (A, app(chart="")),
    ],
)
def test_no_tarball_can_be_made(repository, subject):
    with pytest.raises(Outcome, match="unknown-error: Catalog shelf") as raised:
        tarball_without_index(repository, subject, catalog())
    assert "hunter2" not in str(raised.value)


INDEX = {"web": {"v1": "v.tgz", "1": "one.tgz", "v2": "", "2": "oci://cdn/../2", "v3": "three.tgz", "4": ""}}


@pytest.mark.parametrize(
    ("version", "url", "found"),
    [("v1", f"{A}/v.tgz", "v1"), ("1", f"{A}/one.tgz", "1"), ("v2", "oci://cdn/../2", "2")],
)
def test_an_entry_is_chosen(version, url, found):
    assert tarball_from_index(A, app(version=version), INDEX) == (A, url, found)


@pytest.mark.parametrize(
    ("index", "subject", "message"),
    [
        ({}, app(), f"catalog-empty: .*{A}"),
        (INDEX, app(chart="api"), f"app-not-found: .*{A}.*api"),
        (INDEX, app(version="3"), "app-version-not-found: .*web 3"),
        (INDEX, app(version="v4"), "app-version-not-found: .*web 4"),
    ],
)
def test_an_index_lacks_the_entry(index, subject, message):
    with pytest.raises(Outcome, match=message):
        tarball_from_index(A, subject, index)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[
            (text, {})
            for text in ["", "# c", "~", "{}", "entries:", "entries: {}", "entries: []", "a: {entries: {b: []}}"]
        ],
        ("entries: {1.10: [{urls: [a, b], version: 1.10}], no: []}", {"1.10": {"1.10": "a"}, "no": {}}),
        ('\ufeff{"entries": {"w": [{"version": "1", "urls": ["a"]}]}}\r\n', {"w": {"1": "a"}}),
        ("entries: {w: [{version: 1, urls: []}, {version: 1, urls: [a]}, {version: 2}]}", {"w": {"1": "", "2": ""}}),
        ("entries: {w: [{version: 1, urls: [a], dependencies: [{version: 2, urls: [b]}]}]}", {"w": {"1": "a"}}),
        (
            "entries: {x: 5, y: {a: b}, [k]: [], w: [7, [], ~, {version: [1]}, {version: ~, urls: [a]}, "
            "{version: 1, urls: a}, {version: 1, urls: [[a]]}, {version: 1, urls: [good]}]}",
            {"w": {"1": "good"}},
        ),
        (
            "u: &u [a]\nentries: {w: &w [{version: &v 1, urls: *u}], x: *w, z: [{version: *v}]}",
            {"w": {"1": "a"}, "x": {"1": "a"}, "z": {"1": ""}},
        ),
        (
            "entries: {w: [&e {version: 1, urls: [a]}, {version: 2, <<: *e}, {<<: [*e], version: 3, urls: [c]}]}",
            {"w": {"1": "a", "2": "a", "3": "c"}},
        ),
        ("a: &x [&x 1]\nentries: {w: [{version: *x}]}", {"w": {"1": ""}}),
    ],
)
async def test_only_names_versions_and_first_urls_are_kept(text, expected):
    assert await parse_index(text.encode()) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<html>hunter2</html>", "document is not a mapping"),
        ("[hunter2]", "document is not a mapping"),
        ("entries: hunter2", "entries are not a mapping"),
        ("entries: [hunter2]", "entries are not a mapping"),
        ("entries: {hunter2: [", "line"),
        ("a: " + "[" * 10_000, "nesting"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)), "anchors hold"),
    ],
    ids=lambda text: text[:20],
)
async def test_a_bad_index_is_refused_and_not_quoted(text, cause):
    with pytest.raises(IndexUnavailable, match=cause) as raised:
        await parse_index(text.encode())
    assert "hunter2" not in str(raised.value)


async def test_other_tasks_run_while_an_index_is_parsed():
    entries = "".join(f"  - {{version: {n}, urls: [a], keywords: [a, b, c, d, e]}}\n" for n in range(1000))
    parsing, turns = asyncio.create_task(parse_index(f"entries:\n  web:\n{entries}".encode())), 0
    while not parsing.done():
        turns += 1
        await asyncio.sleep(0)
    assert len(parsing.result()["web"]) == 1000
    assert turns >= 100


def refusal(check, *arguments):
    try:
        check(*arguments)
    except IndexUnavailable as error:
        return str(error)
    return None


LINK_LOCAL = ["169.254.7.7", "169.254.1799", "2851997447", "0xa9fe0707", "0251.0376.7.7", "64:ff9b::a9fe:707"]
LINK_LOCAL += ["fe80::7", "FE80::7%eth0", "febf::7", "::ffff:169.254.7.7", "::ffff:a9fe:707"]
INNER = ["127.0.0.1", "127.1", "0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1", "224.0.0.1", "10.0.0.1."]
INNER += ["::1", "::", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]
OUTER = ["169.253.7.7", "2600::1", "64:ff9b::a9fd:707", "example.com"]


@pytest.mark.parametrize("host", LINK_LOCAL)
def test_a_link_local_address_is_refused_to_everyone(host):
    assert "link-local" in refusal(HostRules([host], True).check_host, "http", host)


@pytest.mark.parametrize("host", INNER)
def test_an_inner_address_needs_a_trusted_catalog_or_a_pattern(host):
    assert "loopback or private" in refusal(HostRules(["*", "other"], False).check_host, "http", host)
    assert refusal(HostRules(["*"], True).check_host, "http", host) is None
    assert refusal(HostRules(["*", host.removesuffix(".")], False).check_host, "http", host) is None


@pytest.mark.parametrize("host", OUTER)
def test_a_public_host_is_open_to_everyone(host):
    assert refusal(HostRules(["*"], False).check_host, "http", host) is None


def test_every_address_of_a_name_counts():
    check = HostRules(["*", "*.svc"], False).check_addresses
    assert refusal(check, "a.example", OUTER[:2]) is None
    assert "private" in refusal(check, "a.example", [OUTER[0], "10.0.0.1"])
    assert refusal(check, "a.svc", [OUTER[0], "10.0.0.1"]) is None
    assert "link-local" in refusal(check, "a.svc", [OUTER[0], "fe80::7"])


@pytest.mark.parametrize(
    ("scheme", "host", "cause"),
    [
        ("https", "charts.example.com", None),
        ("http", "A.B.Example.COM.", None),
        ("https", "example.com", "indexHosts"),
        ("https", "charts.example.com.example.org", "indexHosts"),
        ("file", "charts.example.com", "http or https"),
        ("https", "", "http or https"),
        ("http", "169.254.7.7", "link-local"),
    ],
)
def test_hosts(scheme, host, cause):
    problem = refusal(HostRules(["*.example.com", "169.*"], False).check_host, scheme, host)
    assert cause in problem if cause else problem is None
