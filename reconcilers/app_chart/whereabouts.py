"""Remembers, in an annotation of the App, which other clusters may hold its objects.

The App's own cluster needs no entry, since its cache tells. Whoever forges an entry gains nothing: it is checked like
`spec.kubeConfig`, and only the App's own objects are deleted.
"""

from datetime import datetime

import msgspec

from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App, KubeConfig, KubeContext, Reference

MAX_PLACES = 8


class Place(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A kubeconfig Secret and a context."""

    namespace: str
    secret: str
    context: str = ""
    left_at: datetime | None = None  # when the App's objects were first in place elsewhere

    def is_same(self, other: "Place | None") -> bool:
        return other is not None and (self.namespace, self.secret, self.context) == (
            other.namespace,
            other.secret,
            other.context,
        )


def current(app: App) -> Place | None:
    config = app.spec.kube_config
    return None if config.in_cluster else Place(config.secret.namespace, config.secret.name, config.context.name)


def former(app: App) -> list[Place]:
    """The oldest first. An annotation of another shape counts as empty."""
    try:
        places = msgspec.json.decode(app.metadata.annotations.get(names.CLUSTERS, "[]"), type=list[Place])
    except (msgspec.DecodeError, RecursionError):
        return []
    here = current(app)
    usable = (place for place in places if place.left_at is None or place.left_at.tzinfo)
    return [place for place in usable if not place.is_same(here)][-MAX_PLACES:]


def record(app: App, earlier: list[Place]) -> None:
    """Edit the annotation to hold these and the current place."""
    if places := [*earlier, *filter(None, [current(app)])]:
        app.metadata.annotations[names.CLUSTERS] = msgspec.json.encode(places).decode()
    else:
        app.metadata.annotations.pop(names.CLUSTERS, None)


def left(place: Place, now: datetime) -> Place:
    return msgspec.structs.replace(place, left_at=place.left_at or now)


def pointed_at(app: App, place: Place | None) -> App:
    """A copy of the App as it was when it had that place. None is its own cluster."""
    config = KubeConfig(in_cluster=place is None)
    if place:
        config.secret = Reference(name=place.secret, namespace=place.namespace)
        config.context = KubeContext(name=place.context)
    return app.replace(spec=app.spec.replace(kube_config=config))
