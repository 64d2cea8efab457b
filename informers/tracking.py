"""Who read what, and so whom a change must wake.

A read subscribes its reader to a topic: one name, one index value, or a whole namespace. A change looks up only its
own topics, and in them only the selectors that its labels lead to. It wakes a subscriber only if the subscriber's
model can see a difference.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple

import msgspec

from trimtab.informers.indexes import Indexer, LabelIndexes, Values
from trimtab.informers.own_writes.echoes import Echoes
from trimtab.informers.selector_tree import SelectorTree
from trimtab.kubeapi.model import set_quietly
from trimtab.kubeapi.resources import Object, Resource
from trimtab.kubeapi.selectors import EVERYTHING, Selector
from trimtab.kubeapi.stored import Stored


class Topic(NamedTuple):
    by: Hashable  # "name", "scan", "state", or an indexer
    namespace: str = ""  # empty for all
    value: str | None = None


STATE = Topic("state")


class Presence(Resource):
    """As a reader's model, it is woken only by an object's coming or going."""


class Cause(NamedTuple):
    """Why a key runs. `kind` and the name are those of the object that changed, if one did."""

    what: str
    kind: str = ""
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        subject = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return " ".join(filter(None, (self.kind, subject, self.what)))


class Change:
    """One object before and after. Either may be None."""

    __slots__ = ("_cause", "_visible", "indexed", "name", "namespace", "new", "old")

    def __init__(self, namespace: str, name: str, old: Stored | None, new: Stored | None) -> None:
        self.namespace, self.name, self.old, self.new = namespace, name, old, new
        self.indexed: tuple[tuple[Indexer, Values, Values], ...] = ()  # each with the values before and after
        self._visible: dict[type[Object], bool] = {}
        self._cause: Cause | None = None

    def as_cause(self, kind: str) -> Cause:
        """One for all the readers that it wakes."""
        if self._cause is None:
            what = "deleted" if self.new is None else "added" if self.old is None else "changed"
            self._cause = Cause(what, kind, self.namespace, self.name)
        return self._cause

    def is_visible(self, model: type[Object] | None) -> bool:
        """Whether a reader with this model can tell the two apart. With no model, any change counts."""
        if model is None or self.old is None or self.new is None or self.old.uid != self.new.uid:
            return True
        if model is Presence:
            return False
        if model not in self._visible:
            try:
                self._visible[model] = _without_version(self.old, model) != _without_version(self.new, model)
            except (Exception, SystemExit):  # a misfit, or a model's own check: the reader must find out for itself
                self._visible[model] = True
        return self._visible[model]


def _without_version(stored: Stored, model: type[Object]) -> Object:
    obj = stored.parse(model)
    if isinstance(obj, Resource):
        set_quietly(obj.metadata, "resource_version", "")
    else:
        obj["metadata"].pop("resourceVersion", None)
    return obj


class Subscription(msgspec.Struct, frozen=True, cache_hash=True):
    reader: "Reader"
    subscribers: "Subscribers"
    topic: Topic
    model: type[Object] | None = None
    selector: Selector = EVERYTHING


class _Audience(dict[Subscription, None]):
    """The subscriptions to one topic that have no selector. They share one copy of it."""

    __slots__ = ("topic",)

    def __init__(self, topic: Topic) -> None:
        self.topic = topic


class Subscribers:
    """The subscriptions to one store."""

    def __init__(
        self, kind: str, on_abandoned: Callable[[Topic], None] = lambda topic: None, labels: LabelIndexes | None = None
    ) -> None:
        self.kind = kind
        self._on_abandoned = on_abandoned
        self._labels = labels
        # Any tuple finds the Topic that equals it, and is far cheaper to make.
        self._plain: dict[tuple[Hashable, ...], _Audience] = {}
        self._selective: dict[tuple[Hashable, ...], SelectorTree[Subscription]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __contains__(self, topic: Topic) -> bool:
        return topic in self._plain or topic in self._selective

    def readers_of(self, topic: Topic) -> list["Reader"]:
        """Those that have no selector."""
        return [subscription.reader for subscription in self._plain.get(topic, ())]

    def add(self, subscription: Subscription) -> None:
        """It must not be there already."""
        topic, selector = subscription.topic, subscription.selector
        self._count += 1
        if not selector.requirements:
            if (audience := self._plain.get(topic)) is None:
                audience = self._plain[topic] = _Audience(topic)
            msgspec.structs.force_setattr(subscription, "topic", audience.topic)  # equal, so its hash holds
            audience[subscription] = None
            return
        self._selective.setdefault(topic, SelectorTree()).add(selector, subscription)
        if self._labels is not None:
            self._labels.hold(selector)

    def remove(self, subscription: Subscription) -> None:
        topic, selector = subscription.topic, subscription.selector
        self._count -= 1
        if not selector.requirements:
            del self._plain[topic][subscription]
            if not self._plain[topic]:
                del self._plain[topic]
        else:
            self._selective[topic].remove(selector, subscription)
            if not self._selective[topic]:
                del self._selective[topic]
            if self._labels is not None:
                self._labels.release(selector)
        if topic not in self:
            self._on_abandoned(topic)

    def notify(self, change: Change) -> None:
        if not self._count:
            return
        was, is_now = change.old is not None, change.new is not None
        scopes = (change.namespace, "") if change.namespace else ("",)
        self._notify(("name", change.namespace, change.name), change, was, is_now)
        for scope in scopes:
            self._notify(("scan", scope, None), change, was, is_now)
        for indexer, before, after in change.indexed:
            old, new = set(before), set(after)
            for value in old | new:
                for scope in scopes:
                    self._notify((indexer, scope, value), change, value in old, value in new)

    def _notify(self, topic: tuple[Hashable, ...], change: Change, was_in: bool, is_in: bool) -> None:
        for subscription in self._plain.get(topic, ()):
            if subscription.reader.counts(subscription):
                subscription.reader.notice(self.kind, change, subscription.model if was_in == is_in else None)
        if not self._selective or (tree := self._selective.get(topic)) is None:
            return
        old, new = change.old if was_in else None, change.new if is_in else None
        before = _matching(tree, old)
        after = before if old and new and old.labels == new.labels else _matching(tree, new)
        for subscription in before if before is after else before | after:
            if subscription.reader.counts(subscription):
                stays = before is after or (subscription in before and subscription in after)
                subscription.reader.notice(self.kind, change, subscription.model if stays else None)

    def notify_state(self) -> None:
        for subscription in self._plain.get(STATE, ()):
            if subscription.reader.counts(subscription):
                subscription.reader.wake(Cause("cache changed state", self.kind))


def _matching(tree: SelectorTree[Subscription], stored: Stored | None) -> dict[Subscription, None]:
    if stored is None:
        return {}
    return {found: None for found in tree.candidates(stored.labels) if found.selector.matches(stored.labels)}


_Notice = tuple[str, Change, type[Object] | None]  # the kind, and the reader's model


class _Running:
    __slots__ = ("echoes", "reads", "unrepeated")

    def __init__(self, last_reads: Iterable[Subscription]) -> None:
        self.reads: dict[Subscription, None] = {}
        # They no longer count, but stay registered until the end, since most will be made again.
        self.unrepeated = {subscription: subscription for subscription in last_reads}
        self.echoes: dict[str, Echoes[_Notice]] = {}  # by uid


class Reader(ABC):
    """One key of one reconciler. A subclass says what waking it means."""

    __slots__ = ("_last_reads", "_run")

    def __init__(self) -> None:
        # Between runs, every read of the last one counts, and no change is an echo.
        self._last_reads: tuple[Subscription, ...] = ()
        self._run: _Running | None = None

    @abstractmethod
    def wake(self, cause: Cause) -> None: ...

    @property
    def reads(self) -> Collection[Subscription]:
        return self._last_reads if self._run is None else self._run.reads

    def begin_run(self) -> None:
        """The last run's reads stop counting."""
        self._run, self._last_reads = _Running(self._registered()), ()

    def subscribe(
        self, subscribers: Subscribers, topic: Topic, model: type[Object] | None = None, selector: Selector = EVERYTHING
    ) -> None:
        subscription, run = Subscription(self, subscribers, topic, model, selector), self._run
        if run is None:
            if subscription not in self._last_reads:
                self._last_reads += (subscription,)
                subscribers.add(subscription)
        elif known := run.unrepeated.pop(subscription, None):
            run.reads[known] = None
        elif subscription not in run.reads:
            run.reads[subscription] = None
            subscribers.add(subscription)

    def counts(self, registered: Subscription) -> bool:
        return self._run is None or registered in self._run.reads

    def expect_echo(self, uid: str) -> None:
        """This run is about to write the object: hold its changes back until they can be told from the echo."""
        if self._run and uid not in self._run.echoes:
            self._run.echoes[uid] = Echoes()

    def record_echo(self, uid: str, old_version: str, new_version: str) -> None:
        if self._run and uid in self._run.echoes:
            self._run.echoes[uid].record((old_version, new_version))

    def notice(self, kind: str, change: Change, model: type[Object] | None) -> None:
        run, old, new = self._run, change.old, change.new
        if run and old and new and new.uid in run.echoes:
            for overflow in run.echoes[new.uid].hold((old.version, new.version), (kind, change, model)):
                self._wake_if_visible(*overflow)
        else:
            self._wake_if_visible(kind, change, model)

    def _wake_if_visible(self, kind: str, change: Change, model: type[Object] | None) -> None:
        if change.is_visible(model):
            self.wake(change.as_cause(kind))

    def end_run(self) -> None:
        if run := self._run:
            self._run, self._last_reads = None, tuple(run.reads)
            for subscription in run.unrepeated:
                subscription.subscribers.remove(subscription)
            for echoes in run.echoes.values():
                for notice in echoes.unexplained():
                    self._wake_if_visible(*notice)

    def release(self) -> None:
        """Drop every subscription, for good."""
        registered, self._run, self._last_reads = self._registered(), None, ()
        for subscription in registered:
            subscription.subscribers.remove(subscription)

    def _registered(self) -> tuple[Subscription, ...]:
        return self._last_reads if self._run is None else (*self._run.unrepeated, *self._run.reads)
