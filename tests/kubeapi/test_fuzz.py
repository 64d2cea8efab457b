"""The parsers raise only their own errors. Work that grew faster than the input would run into the test timeout."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trimtab.kubeapi import Quantity, QuantityError, Selector, SelectorError, quantity, selectors

quick = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
STRAYS = ["\0", "\n", "\ud800", "\u0663", "\u00b2", "\u00a0", "_", "/", "%", "&"]
QUANTITY_PARTS = [*"0019.+-eEinumkKMG ", "000", "e99", "e-99", "Ki", "Ei", "inf", "nan"]
SELECTOR_PARTS = [*"aab1.-/,,()=!<> ", " in ", " notin ", "(a,b)", "==", "!=", "a.io/", "a" * 63]


def texts(parts):
    return st.lists(st.sampled_from(parts * 4 + STRAYS), max_size=7).map("".join) | st.text(max_size=8)


@settings(quick, max_examples=600)
@given(texts(QUANTITY_PARTS))
def test_a_text_is_refused_or_is_a_quantity_that_prints_as_itself(text):
    try:
        amount = Quantity(text)
    except QuantityError:
        return
    assert text.isascii()
    assert Quantity(str(amount)) == amount


@settings(quick, max_examples=600)
@given(texts(SELECTOR_PARTS))
def test_a_text_is_refused_or_is_a_selector_that_prints_as_itself(text):
    try:
        selector = Selector.of(text)
    except SelectorError:
        return
    assert str(selector).isascii()
    assert Selector.of(str(selector)) == selector


@pytest.mark.parametrize(
    "amount",
    ["1e999999999999", "1e-999999999999", "9" * 10**7, "1" * (quantity.MAX_LENGTH - 1) + "x", 10**5000],
    ids=["exponent", "negative-exponent", "long", "late-error", "integer"],
)
def test_a_pathological_quantity_is_refused_briefly(amount):
    with pytest.raises(QuantityError) as caught:
        Quantity(amount)
    assert len(str(caught.value)) < 250


PATHOLOGICAL = [
    ("", "a", "("),
    ("", " ", "("),
    ("a", " ", "b"),
    ("!", " ", "!"),
    ("", "a.", "/"),
    ("", "a-", "/"),
    ("", "a,", ","),
    ("a in ", "(", ""),
    ("a in (", "a,", ""),
    ("a>", "9", ""),
]


@pytest.mark.parametrize(("start", "repeated", "end"), PATHOLOGICAL)
@pytest.mark.parametrize("length", [250, 300_000])
def test_a_pathological_selector_is_refused_briefly(monkeypatch, start, repeated, end, length):
    # Far past the usual limit, even quadratic work would take hours.
    monkeypatch.setattr(selectors, "MAX_LENGTH", 10**6)
    text = start + repeated * (length // len(repeated)) + end
    with pytest.raises(SelectorError) as caught:
        Selector.of(text)
    assert len(str(caught.value)) < 250


def test_the_limit_on_a_selector_is_exact():
    assert str(Selector.of("a".ljust(selectors.MAX_LENGTH))) == "a"
    with pytest.raises(SelectorError, match="limit"):
        Selector.of("a".ljust(selectors.MAX_LENGTH + 1))
