import pytest

from trimtab.informers.health import Health, State
from trimtab.informers.phases import BackingOff, Checking, Discovering, Listing, Setbacks, Watching, after_error
from trimtab.kubeapi.collection import MalformedAnswer
from trimtab.kubeapi.errors import ApiError, Forbidden, Gone, Unreachable

WATCHING = Watching(None, resumed=True)


@pytest.mark.parametrize(
    ("phase", "error", "setbacks", "following", "must_list"),
    [
        (WATCHING, Unreachable(), Setbacks(), BackingOff, False),
        (WATCHING, Forbidden(""), Setbacks(), BackingOff, False),
        (WATCHING, Gone(""), Setbacks(), Discovering, True),
        (WATCHING, Gone(""), Setbacks(relists=2), BackingOff, True),
        (WATCHING, MalformedAnswer(), Setbacks(), BackingOff, True),
        (WATCHING, KeyError(), Setbacks(), BackingOff, True),
        (Listing(None), Unreachable(), Setbacks(), BackingOff, True),
        (Checking(None), Unreachable(), Setbacks(), BackingOff, False),
        (Checking(None), ApiError("no field selectors here", code=400), Setbacks(), Discovering, True),
        (Discovering(must_list=True), Unreachable(), Setbacks(), BackingOff, True),
        (Discovering(must_list=False), Unreachable(), Setbacks(), BackingOff, False),
    ],
)
def test_what_follows_an_error(phase, error, setbacks, following, must_list):
    result, after = after_error(phase, error, setbacks)
    assert (type(result), result.must_list, sum(after)) == (following, must_list, sum(setbacks) + 1)


def test_the_wait_grows_to_a_bound():
    waits = [after_error(WATCHING, Unreachable(), Setbacks(retries=n))[0].seconds for n in (0, 2, 10_000)]
    assert waits[0] <= 0.3 < waits[1] < 3 <= waits[2] <= 4.5


@pytest.mark.parametrize(
    ("health", "readable", "absent"),
    [
        (Health(), False, False),
        (Health(State.SYNCED), True, False),
        (Health(State.SYNCED, failures=1), True, False),
        (Health(State.SYNCED, failures=2), False, False),
        (Health(State.SYNCED, needs_check=True), False, False),
        (Health(State.FAILED), False, False),
        (Health(State.ABSENT), False, True),
        (Health(State.ABSENT, failures=2), False, False),
        (Health(State.ABSENT, needs_check=True), False, False),
    ],
)
def test_when_a_cache_may_be_read(health, readable, absent):
    assert (health.is_readable, health.is_absent) == (readable, absent)
