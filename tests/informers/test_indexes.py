import random

from tests.informers.objects import stored
from tests.support.widgets import Widget
from trimtab.informers.indexes import UNINDEXABLE, FieldIndexer, LabelIndexer, by_controller
from trimtab.informers.store import MAX_LABEL_INDEXES, Store
from trimtab.kubeapi import Selector

BY_LETTER = FieldIndexer("letters", Widget, lambda widget: list(widget.spec.source))
# What each indexer should make of the fields that an object was built from.
EXPECTED = {
    LabelIndexer("tier"): lambda fields: fields["labels"].values(),
    by_controller: lambda fields: [fields["owner"]] if fields["owner"] else [],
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


def test_the_rarest_label_is_chosen_and_label_indexes_are_limited():
    store = Store(lambda change: None)
    for name in "abc":
        store.put("ns", name, stored(name, labels={"app": "all", "name": name}))
    assert store.narrowest_label(Selector.of("app=all,name=b"), "ns") == (LabelIndexer("name"), "b")
    assert store.narrowest_label(Selector.of("app in (all,none),name"), "ns") is None
    chosen = [store.narrowest_label(Selector.of({f"key{n}": "x"}), "") for n in range(2 * MAX_LABEL_INDEXES)]
    assert sum(map(bool, chosen)) == MAX_LABEL_INDEXES - 2
