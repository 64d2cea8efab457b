"""What one run has seen of the cluster's objects, which decides what it may overwrite and what it prunes."""

from collections.abc import Container, Mapping

import msgspec

from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.selectors import Selector

Place = tuple[int, str, str]  # a cluster, a group and a kind
Target = tuple[Place, Key]


class Listing(msgspec.Struct, frozen=True):
    namespace: str  # empty for all
    selector: Selector  # with that of the watch
    owned: bool
    is_indexed: bool
    found: Container[Key]


class Sightings:
    __slots__ = ("by_name", "fetched", "listings")

    def __init__(self) -> None:
        self.by_name: dict[Target, bool] = {}  # read from the cache or made, and whether it was there
        self.fetched: set[Target] = set()  # found on the server
        self.listings: dict[Place, list[Listing]] = {}

    def has_seen(self, target: Target) -> bool:
        place, key = target
        return self.by_name.get(target) or any(key in listing.found for listing in self.listings.get(place, ()))

    def was_absent(self, target: Target, labels: Mapping[str, str], *, is_owned: bool, is_cached: bool) -> bool:
        """Whether the run has looked for this object, by name or in a list that it belongs in, and not found it."""
        if self.has_seen(target):
            return False
        place, key = target
        return target in self.by_name or any(
            listing.namespace in ("", key.namespace)
            and (is_owned or not listing.owned)
            and not (is_cached and listing.is_indexed)
            and listing.selector.matches(labels)
            for listing in self.listings.get(place, ())
        )
