"""The merger and its store against a model of the server, under any order of writes, answers, events and lists."""

import math
import random
from collections import Counter
from functools import partial

import pytest

from tests.informers.objects import stored
from trimtab.informers.own_writes.merger import WriteMerger
from trimtab.informers.store import Store

INSIDE, OUTSIDE = {"watched": "yes"}, {"watched": "no"}


def watched(obj):
    return obj if obj and obj.labels == INSIDE else None


class World:
    """`history[n]` is the server's content at version n. The watch has delivered up to `position`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = "abc"[: self.random.randint(1, 3)]
        self.history = [{}, {}]
        self.store = Store(lambda change: None)
        self.merger = WriteMerger(self.store)
        self.answers = []  # to our writes, still on their way
        self.returned = Counter()  # by name, the highest version that a write has returned or a read has shown
        self.deleted = set()
        self.position, self.uids, self.restored = 1, 0, False
        self.begin_list()

    def write(self, ours):
        name, version = self.random.choice(self.names), len(self.history)
        old = self.history[-1].get(name)
        action = self.random.choice(["change", "change", "delete", "nothing"]) if old else "change"
        if action == "delete":
            self.history.append({key: obj for key, obj in self.history[-1].items() if key != name})
        elif action == "change":
            self.uids += 1
            labels = self.random.choice([INSIDE, INSIDE, OUTSIDE])
            new = stored(name, version, uid=old.uid if old else f"uid-{self.uids}", labels=labels, mark=self.uids)
            self.history.append(self.history[-1] | {name: new})
        if ours:
            new = self.history[-1].get(name)
            self.answers.append(partial(self._written, new) if new else partial(self._deleted, old))

    def answer(self):
        if self.answers:
            self.answers.pop(self.random.randrange(len(self.answers)))()

    def _written(self, obj):
        self.merger.written(obj, inside=bool(watched(obj)))
        self.returned[obj.name] = max(self.returned[obj.name], int(obj.version))

    def _deleted(self, obj):
        self.merger.deleted((obj.namespace, obj.name), obj.uid)
        self.deleted.add(obj.uid)

    def begin_list(self):
        self.merger.begin_list()
        self.listing = self._list()

    def _list(self):
        version = len(self.history) - 1
        yield
        for obj in filter(watched, self.history[version].values()):
            self.merger.listed(obj, str(version))
            yield
        while not self.merger.end_list(str(version), 1):
            yield
        self.listing, self.position, self.restored = None, version, False

    def reflect(self):
        if self.listing:
            next(self.listing, None)
        elif self.position < len(self.history) - 1:
            self.position += 1
            for name in self.names:
                old, new = (watched(state.get(name)) for state in self.history[self.position - 1 : self.position + 1])
                if old is not new:
                    self.merger.event(new or stored(name, self.position, uid=old.uid), deleted=new is None)

    def end_watch(self):
        if not self.listing:
            caught_up = self.position == len(self.history) - 1
            assert self.merger.sweep(str(self.position), math.inf if caught_up else -math.inf), "a needless list"

    def restore(self):
        del self.history[self.random.randint(2, len(self.history)) :]
        self.answers, self.restored = [], True
        self.deleted.clear()
        self.returned.clear()
        self.begin_list()

    def check_reads(self):
        for name in "" if self.restored else self.names:
            shown = self.store.get("ns", name)
            assert any(watched(state.get(name)) == shown for state in self.history[self.returned[name] :]), "went back"
            if shown:
                assert shown.uid not in self.deleted
                self.returned[name] = int(shown.version)


@pytest.mark.parametrize("seeds", [range(start, start + 500) for start in (0, 500, 1000)], ids=str)
def test_reads_never_go_back_and_end_equal_to_the_server(seeds):
    for seed in seeds:
        world = World(seed)
        steps = [partial(world.write, True), partial(world.write, False), world.answer, world.reflect]
        weights = [world.random.randint(2, 12) for _ in steps]
        steps += [world.begin_list, world.end_watch, world.restore]
        try:
            for step in world.random.choices(steps, [*weights, 1, 1, 0.3], k=60):
                step()
                world.check_reads()
            while world.listing or world.answers or world.position < len(world.history) - 1:
                world.random.choice([world.answer, world.reflect])()
                world.check_reads()
            assert {obj.name: obj for obj in world.store.scan()} == {
                name: obj for name, obj in world.history[-1].items() if watched(obj)
            }
            world.end_watch()
            assert len(world.merger) == 0
        except AssertionError as error:
            error.add_note(f"with seed {seed}")
            raise


@pytest.mark.parametrize("undone", ["write", "deletion"])
def test_what_the_watch_never_reports_asks_for_a_list(undone):
    merger = WriteMerger(Store(lambda change: None))
    merger.event(stored("a", 1), deleted=False)
    if undone == "write":
        merger.written(stored("a", 5), inside=True)
    else:
        merger.deleted(("ns", "a"), "uid")
    assert merger.sweep("4", -math.inf)
    assert not merger.sweep("6", math.inf)


def test_versions_that_are_not_numbers_leave_the_store_to_the_watch():
    merger = WriteMerger(store := Store(lambda change: None))
    merger.event(stored("a", "z"), deleted=False)
    merger.written(stored("a", "y"), inside=True)
    assert store.get("ns", "a").version == "z"
    merger.event(stored("a", "x"), deleted=False)
    assert store.get("ns", "a").version == "x"
