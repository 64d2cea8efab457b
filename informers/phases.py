"""The closed set of states that a reflector can be in, and which one follows an error.

Discovering ─► Listing ─► Watching ─► Discovering
    │  └─────────────────► Watching ─► Checking ─► Watching, or Listing
    └─► AwaitingCrd ─► Discovering                 any error ─► BackingOff ─► Discovering
"""

import random
from typing import NamedTuple

import msgspec

from trimtab.kubeapi.collection import Collection, MalformedAnswer
from trimtab.kubeapi.errors import ApiError, ConfigError, Gone, Throttled, Unreachable
from trimtab.kubeapi.refusals import Meaning, meaning_of

_FIRST_BACKOFF, _MAX_BACKOFF = 0.2, 3.0
_MAX_RELIST_BACKOFF = 20.0
_FREE_RELISTS = 2


class Discovering(msgspec.Struct, frozen=True):
    """Finding out where the kind is served."""

    must_list: bool


class AwaitingCrd(msgspec.Struct, frozen=True):
    """The kind was not served when discovery was asked."""

    reason: str
    asked_at: float


class Listing(msgspec.Struct, frozen=True):
    """Replacing the store's content."""

    collection: Collection


class Checking(msgspec.Struct, frozen=True):
    """Comparing the store with the server's metadata."""

    collection: Collection


class Watching(msgspec.Struct, frozen=True):
    """One watch, from its request to its end. It is `resumed` unless it follows a list or a check."""

    collection: Collection
    resumed: bool


class BackingOff(msgspec.Struct, frozen=True):
    seconds: float
    must_list: bool


Phase = Discovering | AwaitingCrd | Listing | Checking | Watching | BackingOff


class NoServedVersion(Exception):
    """The kind has objects, but none of our versions is served."""


class Setbacks(NamedTuple):
    """Since a watch last worked. Merely opening one resets nothing."""

    retries: int = 0
    relists: int = 0
    fruitless: int = 0  # watches that opened, and neither brought news nor ended well


def is_expected(error: Exception) -> bool:
    return isinstance(error, ApiError | Unreachable | MalformedAnswer | ConfigError | NoServedVersion)


def after_error(phase: Phase, error: Exception, setbacks: Setbacks) -> tuple[Discovering | BackingOff, Setbacks]:
    """With no backing off, the error is routine and does not count as a failure."""
    expired = isinstance(error, Gone) or meaning_of(error) is Meaning.VERSION_TOO_LARGE
    cannot_check = isinstance(phase, Checking) and isinstance(error, ApiError) and error.code in (400, 406)
    if expired or cannot_check or isinstance(error, MalformedAnswer) or not is_expected(error):
        setbacks = setbacks._replace(relists=setbacks.relists + 1)
        if (expired or cannot_check) and setbacks.relists <= _FREE_RELISTS:
            return Discovering(must_list=True), setbacks
        return BackingOff(_backoff(setbacks.relists, _MAX_RELIST_BACKOFF), must_list=True), setbacks
    setbacks = setbacks._replace(retries=setbacks.retries + 1)
    asked = error.retry_after if isinstance(error, Throttled) else 0
    must_list = phase.must_list if isinstance(phase, Discovering) else isinstance(phase, Listing | AwaitingCrd)
    return BackingOff(max(_backoff(setbacks.retries, _MAX_BACKOFF), asked), must_list), setbacks


def _backoff(failures: int, longest: float) -> float:
    return min(longest, _FIRST_BACKOFF * 2.0 ** min(failures - 1, 10)) * random.uniform(1, 1.5)
