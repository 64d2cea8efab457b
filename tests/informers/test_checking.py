import pytest

from tests.informers.objects import stored
from trimtab.informers.checking import Comparison, OtherHistory
from trimtab.informers.own_writes.merger import WriteMerger
from trimtab.informers.store import Store
from trimtab.kubeapi.collection import Identity

AS_CACHED = {"a": 5, "b": 10, "ours": 15}


def compare(live, version=20):
    """The watch is at 10. Since then this process has written `ours`, and deleted `deleted`."""
    merger = WriteMerger(Store(lambda change: None))
    for name, at in ("deleted", 3), ("a", 5), ("b", 10):
        merger.event(stored(name, at, uid=name), deleted=False)
    merger.written(stored("ours", 15, uid="ours"), inside=True)
    merger.deleted(("ns", "deleted"), "deleted")
    comparison = Comparison(merger.baseline())
    comparison.take([Identity(name, "ns", name, str(at)) for name, at in live.items()], str(version))
    return [key.name for key in comparison.changed], [obj.name for obj in comparison.vanished()]


@pytest.mark.parametrize(
    ("live", "changed", "vanished"),
    [
        (AS_CACHED, [], []),
        (AS_CACHED | {"a": 11, "new": 12, "ours": 16}, ["a", "ours", "new"], []),
        ({"a": 5}, [], ["b", "ours"]),
    ],
)
def test_what_has_happened_since_is_found(live, changed, vanished):
    assert compare(live) == (changed, vanished)


@pytest.mark.parametrize(
    ("live", "version"),
    [
        (AS_CACHED, 14),
        (AS_CACHED | {"b": 4}, 20),
        (AS_CACHED | {"a": 9}, 20),
        (AS_CACHED | {"unseen": 7}, 20),
        (AS_CACHED | {"ours": 12}, 20),
        (AS_CACHED | {"deleted": 18}, 20),
    ],
)
def test_another_history_is_found(live, version):
    with pytest.raises(OtherHistory):
        compare(live, version)
