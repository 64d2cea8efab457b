"""What one App or Catalog may cost, and how merges share their thread."""

import asyncio
import threading

import pytest

from tests.reconcilers.app_chart.builders import AO, app, catalog, config_map, ref
from trimtab.kubeapi import Key
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.app_chart import limits, merger, values
from trimtab.reconcilers.app_chart.outcomes import CheckFailed, Outcome, Postponed
from trimtab.reconcilers.app_chart.sources import Origin, Source


@pytest.mark.parametrize(
    ("field", "limit", "build"),
    [
        ("spec.namespace", 253, lambda n: app(namespace="n" * n)),
        ("spec.version", 253, lambda n: app(version="1" * n)),
        ("spec.extraConfigs", 256, lambda n: app(extraConfigs=[ref("a")] * n)),
        ("namespaceConfig", 1000, lambda n: app(namespaceConfig={"labels": dict.fromkeys(map(str, range(n)), "")})),
        ("depends-on", 1000, lambda n: app(annotations={AO + "depends-on": ",".join("a" * n)})),
        ("spec.repositories", 100, lambda n: catalog(*"a" * n)),
        ("URL", 8192, lambda n: catalog("a", "a" * n)),
        ("URL", 8192, lambda n: catalog(storage={"URL": "a" * n})),
    ],
)
def test_a_limit_is_exact_and_its_message_names_the_field(field, limit, build):
    check = limits.check_catalog if hasattr(build(1).spec, "storage") else limits.check_app
    check(build(limit))
    with pytest.raises(CheckFailed, match=f"{field}.* more than {limit} "):
        check(build(limit + 1))


def layers(*texts):
    return [(Source(ConfigMap, Key("team", f"s{n}"), Origin.EXTRA), config_map("c", t)) for n, t in enumerate(texts)]


async def test_sources_past_the_total_are_refused_and_the_rest_are_not_read(kube, site):
    await kube.apply(config_map("large", "#" * 1_000_000))
    await site.add_app(extraConfigs=[site.ref("large")] * 5 + [site.ref("missing")])
    await site.start()
    assert await site.outcome("configmap-merge-failed") == (
        f"cannot merge ConfigMap {site.home}/large: with it, the sources have more than 4 MiB in all"
    )


def test_merging_into_an_aliased_mapping_leaves_its_twin_alone():
    text = values.merged_text(layers("a: &x {m: {k: 1}}\nb: *x", "a: {m: {k: 2}}", "a: {m: {l: 3}}"))
    assert text == b"a:\n  m:\n    k: 2\n    l: 3\nb:\n  m:\n    k: 1\n"


def test_aliases_cannot_multiply_a_merge_without_end(monkeypatch):
    monkeypatch.setattr(values, "MAX_MERGE_STEPS", 5000)
    tree = "a0: &a0 {}\n" + "".join(f"a{n}: &a{n} {{l: *a{n - 1}, r: *a{n - 1}}}\n" for n in range(1, 12))
    with pytest.raises(Outcome, match="team/s1: with their aliases expanded"):
        values.merged_text(layers(tree, tree))


@pytest.fixture
def parsed(monkeypatch):
    """The texts that were parsed. Parsing waits while `parsed.open` is clear."""

    class Parsed(list):
        open, begun = threading.Event(), threading.Event()

    def parse(data):
        seen.append(data.decode())
        seen.begun.set()
        seen.open.wait(30)
        return {}

    seen = Parsed()
    monkeypatch.setattr(values, "parse", parse)
    yield seen
    seen.open.set()


async def test_namespaces_take_turns_and_one_cannot_fill_the_workers(parsed):
    woken = []
    merging = merger.Merger(woken.append)

    def start(namespace, name):
        return asyncio.create_task(merging.merge(layers(f"&{namespace}"), Key(namespace, name), {}))

    tasks = [start("ann", str(n)) for n in range(merger.MAX_WAITING_PER_NAMESPACE)] + [start("bob", "web")]
    with pytest.raises(Postponed):
        await start("ann", "late")
    parsed.open.set()
    await asyncio.gather(*tasks)
    assert (parsed.index("&bob"), woken) == (1, [Key("ann", "late")])


async def test_a_slow_merge_is_repeated_only_when_a_source_changes(parsed):
    parsed.open.set()
    merging, memo, sources = merger.Merger(print), {}, layers("&a")
    for version in "112":
        sources[0][1].metadata.resource_version = version
        assert await merging.merge(sources, Key("team", "web"), memo) == b"{}\n"
    assert len(parsed) == 2


async def test_a_cancelled_merge_stops_at_its_next_source(parsed, monkeypatch):
    ended = threading.Event()

    def merged_text(*arguments, **options):
        values.merged_text(*arguments, **options)
        ended.set()

    monkeypatch.setattr(merger, "merged_text", merged_text)
    task = asyncio.create_task(merger.Merger(print).merge(layers("&a", "&b"), Key("team", "web"), {}))
    assert await asyncio.to_thread(parsed.begun.wait, 30)
    task.cancel()
    await asyncio.wait([task])
    parsed.open.set()
    assert await asyncio.to_thread(ended.wait, 30)
    assert parsed == ["&a"]
