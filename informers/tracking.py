"""Who read what, and so whom a change must wake.

A read subscribes its reader to a topic: one name, one index value, or a whole namespace. A change looks up only its
own topics, and wakes a subscriber only if the subscriber's model can see a difference.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import NamedTuple

from trimtab.kubeapi.model import set_quietly
from trimtab.kubeapi.resources import Object, Resource
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Stored

EVERYTHING = Selector()


class Topic(NamedTuple):
    by: Hashable  # "name", "scan", "state", or an indexer
    namespace: str = ""  # empty for all
    value: str | None = None


STATE = Topic("state")


class Change:
    """One object before and after. Either may be None."""

    __slots__ = ("_visible", "indexed", "name", "namespace", "new", "old")

    def __init__(self, namespace: str, name: str, old: Stored | None, new: Stored | None) -> None:
        self.namespace, self.name, self.old, self.new = namespace, name, old, new
        self.indexed: list[tuple[Topic, bool, bool]] = []  # each with whether the object was, and is, in it
        self._visible: dict[type[Object], bool] = {}

    def is_visible(self, model: type[Object] | None) -> bool:
        """Whether a reader with this model can tell the two apart. With no model, any change counts."""
        if model is None or self.old is None or self.new is None or self.old.uid != self.new.uid:
            return True
        if model not in self._visible:
            try:
                self._visible[model] = _without_version(self.old, model) != _without_version(self.new, model)
            except Exception:  # a misfit, or a model's own check: the reader must find out for itself
                self._visible[model] = True
        return self._visible[model]


def _without_version(stored: Stored, model: type[Object]) -> Object:
    obj = stored.parse(model)
    if isinstance(obj, Resource):
        set_quietly(obj.metadata, "resource_version", "")
    else:
        obj["metadata"].pop("resourceVersion", None)
    return obj


class Cause(NamedTuple):
    """Why a key runs. `kind` and the name are those of the object that changed, if one did."""

    what: str
    kind: str = ""
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        subject = f"{self.namespace}/{self.name}" if self.namespace else self.name
        return " ".join(filter(None, (self.kind, subject, self.what)))


class Subscription(NamedTuple):
    reader: "Reader"
    subscribers: "Subscribers"
    topic: Topic
    model: type[Object] | None = None
    selector: Selector = EVERYTHING


class Subscribers:
    """The subscriptions to one store."""

    def __init__(self, kind: str, on_abandoned: Callable[[Topic], None] = lambda topic: None) -> None:
        self.kind = kind
        self._on_abandoned = on_abandoned
        self._by_topic: dict[Topic, dict[Subscription, None]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_topic.values()))

    def __contains__(self, topic: Topic) -> bool:
        return topic in self._by_topic

    def add(self, subscription: Subscription) -> None:
        self._by_topic.setdefault(subscription.topic, {})[subscription] = None

    def remove(self, subscription: Subscription) -> None:
        subscriptions = self._by_topic[subscription.topic]
        del subscriptions[subscription]
        if not subscriptions:
            del self._by_topic[subscription.topic]
            self._on_abandoned(subscription.topic)

    def notify(self, change: Change) -> None:
        if not self._by_topic:
            return
        old, new = change.old, change.new
        topics = [Topic("name", change.namespace, change.name), *(Topic("scan", ns) for ns in {change.namespace, ""})]
        for topic, was_in, is_in in [*((topic, True, True) for topic in topics), *change.indexed]:
            for subscription in self._by_topic.get(topic, ()):
                selector = subscription.selector
                before = was_in and old is not None and selector.matches(old.labels)
                after = is_in and new is not None and selector.matches(new.labels)
                if (before or after) and subscription in subscription.reader.reads:
                    subscription.reader.notice(self.kind, change, subscription.model if before == after else None)

    def notify_state(self) -> None:
        for subscription in self._by_topic.get(STATE, ()):
            if subscription in subscription.reader.reads:
                subscription.reader.wake(Cause("cache changed state", self.kind))


class Reader(ABC):
    """One key of one reconciler. A subclass says what waking it means."""

    __slots__ = ("_echoes", "_held", "_previous", "reads")

    def __init__(self) -> None:
        self.reads: dict[Subscription, None] = {}
        self._previous: dict[Subscription, None] | None = None
        self._echoes: dict[str, set[tuple[str, str]]] | None = None
        self._held: list[tuple[str, Change, type[Object] | None]] | None = None

    @abstractmethod
    def wake(self, cause: Cause) -> None: ...

    def begin_run(self) -> None:
        """The last run's reads stop counting. They stay registered until the end, since most will be made again."""
        self._previous, self.reads = self.reads, {}

    def subscribe(
        self, subscribers: Subscribers, topic: Topic, model: type[Object] | None = None, selector: Selector = EVERYTHING
    ) -> None:
        subscription = Subscription(self, subscribers, topic, model, selector)
        self.reads[subscription] = None
        subscribers.add(subscription)

    def expect_echo(self, uid: str) -> None:
        """Hold back this object's changes until the run ends: a write's echo can arrive before its response does."""
        if self._echoes is None:
            self._echoes, self._held = {}, []
        self._echoes.setdefault(uid, set())

    def record_echo(self, uid: str, old_version: str, new_version: str) -> None:
        if self._echoes is not None and uid in self._echoes:
            self._echoes[uid].add((old_version, new_version))

    def notice(self, kind: str, change: Change, model: type[Object] | None) -> None:
        if self._echoes is not None and self._held is not None and change.new and change.new.uid in self._echoes:
            self._held.append((kind, change, model))
        elif change.is_visible(model):
            what = "deleted" if change.new is None else "added" if change.old is None else "changed"
            self.wake(Cause(what, kind, change.namespace, change.name))

    def end_run(self) -> None:
        for subscription in self._previous or ():
            if subscription not in self.reads:
                subscription.subscribers.remove(subscription)
        echoes, held = self._echoes or {}, self._held or ()
        self._previous = self._echoes = self._held = None
        for kind, change, model in held:
            old, new = change.old, change.new
            if not (old and new and (old.version, new.version) in echoes[new.uid]):
                self.notice(kind, change, model)

    def release(self) -> None:
        self.begin_run()
        self.end_run()
