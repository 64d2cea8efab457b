import random

import pytest

from tests.informers.objects import Sleeper, calls_during, stored
from tests.support.widgets import Widget
from trimtab.informers.indexes import MAX_IDLE_LABEL_INDEXES, UNINDEXABLE, FieldIndexer, by_owner
from trimtab.informers.store import Store
from trimtab.informers.tracking import Subscribers, Topic
from trimtab.kubeapi import Selector

BY_LETTER = FieldIndexer("letters", Widget, lambda widget: list(widget.spec.source))
# What each indexer should make of the fields that an object was built from.
EXPECTED = {
    by_owner: lambda fields: [fields["owner"]] if fields["owner"] else [],
    BY_LETTER: lambda fields: [UNINDEXABLE] if fields["spec"]["source"] == 7 else list(fields["spec"]["source"]),
}


def test_an_index_agrees_with_a_scan_whenever_it_is_built():
    for seed in range(100):
        chance, store, model = random.Random(seed), Store(lambda change: None), {}
        for version in range(1, 40):
            key = chance.choice("mn"), chance.choice("abc")
            model[key] = {
                "labels": chance.choice([{}, {"tier": "x"}, {"tier": "y"}]),
                "owner": chance.choice([None, "x", "y"]),
                "spec": {"source": chance.choice(["", "x", "xy", "yyx", 7])},
            }
            if chance.random() < 0.3:
                del model[key]
            store.put(*key, stored(key[1], version, namespace=key[0], **model[key]) if key in model else None)

            indexer, value = chance.choice(list(EXPECTED)), chance.choice(["x", "y", UNINDEXABLE])
            namespace = chance.choice(["", "m", "n"])
            wanted = [
                k for k, fields in model.items() if namespace in ("", k[0]) and value in EXPECTED[indexer](fields)
            ]
            assert sorted(obj.key for obj in store.lookup(indexer, value, namespace)) == sorted(wanted), seed
            assert (store.count, store.size) == (len(model), sum(len(obj.raw) for obj in store.scan()))
        for key in model:
            store.put(*key, None)
        assert not any(part for indexer in EXPECTED for part in vars(store.index(indexer)).values() if part != indexer)


def test_an_index_function_that_raises_spoils_one_object():
    store, indexer = Store(lambda change: None), FieldIndexer("share", Widget, lambda w: str(6 // w.spec.count))
    store.index(indexer)
    for count in 0, 2:
        store.put("ns", f"w{count}", stored(f"w{count}", spec={"count": count}))
    assert [[obj.name for obj in store.lookup(indexer, value, "")] for value in (UNINDEXABLE, "3")] == [["w0"], ["w2"]]


SELECTORS = ["", "a=x", "a in (x,y)", "a", "!a", "a!=x", "a=x,b=y", "a in (x,y),b in (y,1)", "a,b", "b>0", "a=x,a=y"]


def test_a_selection_agrees_with_a_scan():
    sizes = set()
    for seed in range(60):
        chance, store = random.Random(seed), Store(lambda change: None)
        for version in range(1, 60):
            key = chance.choice("mn"), chance.choice("abcde")
            labels = {name: chance.choice("xy1") for name in "ab" if chance.random() < 0.8}
            fields = {"labels": labels, "owner": chance.choice("xy"), "spec": {"source": chance.choice(["x", "xy"])}}
            store.put(*key, stored(key[1], version, namespace=key[0], **fields) if chance.random() < 0.8 else None)

            namespace, selector = chance.choice(["", "m"]), Selector.of(chance.choice(SELECTORS))
            lookups = [(indexer, chance.choice("xy")) for indexer in EXPECTED if chance.random() < 0.3]
            wanted = [
                obj.key
                for obj in store.scan(namespace)
                if selector.matches(obj.labels) and all(value in indexer(obj) for indexer, value in lookups)
            ]
            assert sorted(obj.key for obj in store.select(namespace, selector, lookups)) == sorted(wanted), seed
            sizes.add(len(wanted))
    assert {0, 1, 5} <= sizes


@pytest.mark.parametrize("namespace", ["", "ns"])
@pytest.mark.parametrize("labels", ["name=w1", "app=all,name in (w1,none)", "app=all,half=1,rare=yes", "rare"])
@pytest.mark.parametrize("lookups", [[], [(by_owner, "x"), (BY_LETTER, "x")]], ids=["alone", "with indexes"])
def test_a_selection_costs_the_same_however_many_objects_it_leaves_out(namespace, labels, lookups):
    def cost(count):
        store, selector = Store(lambda change: None), Selector.of(labels)
        for n in range(count):
            has = {"app": "all", "name": f"w{n}", "half": str(n % 2)} | ({"rare": "yes"} if n == 1 else {})
            store.put("ns", f"w{n}", stored(f"w{n}", labels=has, owner="x", spec={"source": "x"}))
        assert [obj.name for obj in store.select(namespace, selector, lookups)] == ["w1"]
        return calls_during(lambda: store.select(namespace, selector, lookups))

    assert cost(200) == cost(10)


def test_a_label_index_lasts_as_long_as_a_list_uses_it():
    store = Store(lambda change: None)
    subscribers, readers = Subscribers("Widget", labels=store.labels), [Sleeper() for _ in range(100)]
    for n, reader in enumerate(readers):
        reader.subscribe(subscribers, Topic("scan"), None, selector := Selector.of({f"key{n}": "x"}))
        store.select("", selector)
    assert len(store.labels) == 100
    for reader in readers[1:]:
        reader.release()
    assert len(store.labels) == 1 + MAX_IDLE_LABEL_INDEXES
