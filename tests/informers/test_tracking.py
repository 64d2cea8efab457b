"""A change wakes exactly the readers who would now read something else, and costs only as much as they do."""

import random
import sys

import pytest

from tests.informers.objects import Sleeper, calls_during, stored
from tests.support.widgets import Widget
from trimtab.informers.indexes import FieldIndexer, by_owner
from trimtab.informers.own_writes.echoes import MAX_HELD
from trimtab.informers.store import Store
from trimtab.informers.tracking import Subscribers, Topic
from trimtab.kubeapi import Selector, Unstructured, to_dict
from trimtab.kubeapi.selectors import EVERYTHING

BY_SOURCE = FieldIndexer("source", Widget, lambda widget: widget.spec.source)
SELECTORS = ["", "tier=x", "!tier", "tier", "tier in (x,y)", "tier in (x,y),tier!=y", "tier=x,tier"]


def new_store():
    subscribers = Subscribers("Widget")
    store = Store(subscribers.notify)
    for indexer in BY_SOURCE, by_owner:
        store.index(indexer)
    return store, subscribers


def random_read(chance):
    model, selector = chance.choice([Widget, Unstructured, None]), Selector.of(chance.choice(SELECTORS))
    by, namespace = chance.choice(["name", "scan", BY_SOURCE, by_owner]), chance.choice(["", "m", "n"])
    if by == "name":
        return Topic(by, namespace or "m", chance.choice("ab")), model, EVERYTHING
    return Topic(by, namespace, None if by == "scan" else chance.choice("xy")), model, selector


def result_of(store, topic, model, selector):
    """By a scan, with no index."""

    def is_read(obj):
        values = [obj.name] if topic.by == "name" else [None] if topic.by == "scan" else topic.by(obj)
        return topic.value in values and selector.matches(obj.labels)

    def seen(obj):
        content = to_dict(obj.parse(model or Unstructured))
        if model:
            del content["metadata"]["resourceVersion"]
        return content

    return {obj.key: seen(obj) for obj in store.scan(topic.namespace) if is_read(obj)}


def test_exactly_the_readers_whose_reads_changed_are_woken():
    outcomes = set()
    for seed in range(40):
        chance, (store, subscribers) = random.Random(seed), new_store()
        reads, fields = {Sleeper(): [] for _ in range(5)}, {}
        running = None
        for version in range(1, 40):
            if running:
                running.end_run()
            running = chance.choice(list(reads))  # the change comes while this one runs
            running.begin_run()
            reads[running] = [random_read(chance) for _ in range(chance.randrange(3))]
            for read in reads[running]:
                running.subscribe(subscribers, *read)
            before = {reader: [result_of(store, *read) for read in reads[reader]] for reader in reads}

            key = chance.choice("mn"), chance.choice("ab")
            edit = chance.choice(["uid", "labels", "owner", "spec", "undeclared", "nothing", "delete"])
            value = chance.choice("xy")
            edits = {"labels": chance.choice([{}, {"tier": value}]), "spec": {"source": value}}
            fields[key] = fields.get(key, {}) | (
                {} if edit in ("nothing", "delete") else {edit: edits.get(edit, value)}
            )
            store.put(*key, None if edit == "delete" else stored(key[1], version, namespace=key[0], **fields[key]))
            for reader in reads:
                assert reader.woken == (before[reader] != [result_of(store, *read) for read in reads[reader]]), seed
                outcomes.add(reader.woken)
                reader.woken = False
        running.end_run()
        for reader in reads:
            reader.release()
        assert len(subscribers) == 0
    assert outcomes == {True, False}


@pytest.mark.parametrize("by", ["name", BY_SOURCE, by_owner], ids=["name", "field", "owner"])
def test_a_change_costs_the_same_however_many_read_other_things(by):
    def cost(concerned, others):
        store, subscribers = new_store()
        old, new = (stored("x", n, labels={"tier": "x"}, owner="x", spec={"source": "x", "count": n}) for n in (1, 2))
        store.put("ns", "x", old)
        readers = {Sleeper(): value for value in ["x"] * concerned + [f"other-{n}" for n in range(others)]}
        for reader, value in readers.items():
            reader.subscribe(subscribers, Topic(by, "ns", value), Widget)
        calls = calls_during(lambda: store.put("ns", "x", new))
        assert sum(reader.woken for reader in readers) == concerned
        return calls

    cost(1, 0)  # what is cached on first use does not count
    assert cost(1, 1000) == cost(1, 0)
    assert cost(101, 0) - cost(1, 0) == 100 * (cost(2, 0) - cost(1, 0)) > 0


@pytest.mark.parametrize(("echo", "woken"), [(("1", "2"), False), (("2", "3"), True)], ids=["ours", "another's"])
def test_a_change_during_a_write_is_judged_when_the_run_ends(echo, woken):
    (store, subscribers), reader = new_store(), Sleeper()
    store.put("ns", "a", stored("a", 1))
    reader.begin_run()
    reader.subscribe(subscribers, Topic("name", "ns", "a"))
    reader.expect_echo("uid")
    store.put("ns", "a", stored("a", 2))
    reader.record_echo("uid", *echo)
    assert not reader.woken
    reader.end_run()
    assert reader.woken == woken


@pytest.mark.parametrize("theirs", ["app=shop,name=other-{}", "app=shop,name in (other-{},none)", "app,key-{}"])
def test_a_change_costs_the_same_however_many_list_other_labels(theirs):
    def cost(others):
        store, subscribers = new_store()
        selectors = ["app=shop,name=x", *(theirs.format(n) for n in range(others))]
        readers = {Sleeper(): Selector.of(text) for text in selectors}
        for reader, selector in readers.items():
            reader.subscribe(subscribers, Topic("scan", "ns"), Widget, selector)
        new = stored("x", labels={"app": "shop", "name": "x"})
        calls = calls_during(lambda: store.put("ns", "x", new))
        assert [reader.woken for reader in readers] == [True] + [False] * others
        return calls

    cost(1)
    assert cost(500) == cost(1)


def test_a_long_run_holds_back_few_changes_and_misses_none():
    (store, subscribers), reader = new_store(), Sleeper()
    store.put("ns", "a", first := stored("a", 1))
    reader.begin_run()
    reader.subscribe(subscribers, Topic("name", "ns", "a"), Widget)
    reader.expect_echo("uid")
    store.put("ns", "a", stored("a", 2, spec={"count": 1}))
    for version in range(3, 3 + MAX_HELD):  # none of these would wake it
        store.put("ns", "a", stored("a", version, spec={"count": 1}))
    assert reader.woken
    assert sys.getrefcount(first) == 2


def test_any_number_of_its_own_writes_leave_a_run_asleep():
    (store, subscribers), reader = new_store(), Sleeper()
    store.put("ns", "a", stored("a", 1))
    reader.begin_run()
    reader.subscribe(subscribers, Topic("name", "ns", "a"))
    for version in range(2, 100):
        reader.expect_echo("uid")
        store.put("ns", "a", stored("a", version))
        reader.record_echo("uid", str(version - 1), str(version))
    reader.end_run()
    assert not reader.woken


def test_a_reader_that_is_released_during_a_run_leaves_nothing():
    (_, subscribers), reader = new_store(), Sleeper()
    reader.subscribe(subscribers, Topic("name", "ns", "earlier"))
    reader.begin_run()
    reader.subscribe(subscribers, Topic("scan"), None, Selector.of("tier in (x,y)"))
    reader.release()
    reader.end_run()
    assert (len(subscribers), Topic("scan") in subscribers) == (0, False)
