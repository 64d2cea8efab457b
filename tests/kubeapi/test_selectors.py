import itertools
import json
import random
from urllib.parse import quote

import pytest

from trimtab.kubeapi import ApiError, Client, LabelSelector, Selector, SelectorError, from_dict

VALUES = ["", "in", "7", "010", "1700000000000000000", "9" * 19]
LABEL_SETS = [
    {key: value for key, value in (("a", a), ("x.io/b", b)) if value is not None}
    for a, b in itertools.product([None, *VALUES], [None, "", "7"])
]
TERMS = [
    *["a", "!a", "! x.io/b", "a=", "a = in", "a==7", "a!=7", "a!=", "x.io/b=7", "x.io/b != 7", "a>7", "a < 010"],
    *["a in (7, in)", "a in(,7)", "a in ()", "a notin (7,010)", "x.io/b notin (7,)", "a>1600000000000000000", "in"],
]
MALFORMED = [
    *["a,", ",a", "a,,b", "a b", "=a", "a=b=c", "a===b", "!a=b", "!", "a in", "a in b", "a in (b", "a in (b c)"],
    *["a IN (b)", "a>b", "a>", "a>-1", "a>=1", "a>" + "9" * 19, "a=-b", "a=b/c", "a=" + "b" * 64, "a" * 64, "a=é"],
    *["X.io/a", "x.io/", "/a", "a/b/c", "a." * 127 + "a/b", "a=b&watch=1"],
]


def label_selector(**content):
    return from_dict(content, LabelSelector)


def expression(operator, *values):
    return label_selector(matchExpressions=[{"key": "a", "operator": operator, "values": values}])


@pytest.mark.parametrize(
    ("source", "canonical"),
    [
        (None, ""),
        (" ", ""),
        (" b == 1 , a,a ", "a,b=1"),
        ("a in (y, x, y), b notin (x), ! c, d > 1", "a in (x,y),b!=x,!c,d>1"),
        ({"b": "", "a": "x"}, "a=x,b="),
        (label_selector(), ""),
        (label_selector(matchLabels={"b": "x"}, matchExpressions=[{"key": "a", "operator": "Exists"}]), "a,b=x"),
        (expression("DoesNotExist"), "!a"),
        (expression("In", "y", "x"), "a in (x,y)"),
        (expression("NotIn", "x"), "a!=x"),
    ],
)
def test_canonical_text(source, canonical):
    selector = Selector.of(source)
    assert (str(selector), bool(selector)) == (canonical, bool(canonical))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"a": "x,b=y"}, "not a label value"),
        ({"a,b": "x"}, "not a label key"),
        ({"a": "x\n"}, "not a label value"),
        ({"enabled": True}, "'enabled' is not a string"),
        ({"matchLabels": {"a": "x"}}, "'matchLabels' is not a string"),
        (["a=x"], "a list is no selector"),
        (expression("In"), "needs a value"),
        (expression("Exists", "x"), "takes no values"),
        (expression("Equals", "x"), "use one of In, NotIn"),
    ],
)
def test_what_is_no_selector(source, words):
    with pytest.raises(SelectorError, match=words):
        Selector.of(source)


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [("a=x", "", True), ("", "a", False), ("a=x,b", "a", True), ("a=x", "a!=y", True), ("a in (x,y)", "a=x", False)],
)
def test_within(inner, outer, expected):
    assert Selector.of(inner).within(Selector.of(outer)) == expected


def selected(selector):
    return {number for number, labels in enumerate(LABEL_SETS) if selector.matches(labels)}


def test_within_never_claims_too_much_and_conjunction_is_intersection():
    for left, right in itertools.product(map(Selector.of, TERMS), repeat=2):
        assert selected(left & right) == selected(left) & selected(right)
        assert selected(left) <= selected(right) or not left.within(right)
        assert (left & right).within(right)


async def test_selection_agrees_with_the_server(control_plane):
    generator = random.Random(0)
    texts = TERMS + [" , ".join(generator.sample(TERMS, 2)) for _ in range(40)]
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:

        async def create(path, **metadata):
            return json.loads(await client.request("POST", path, body=json.dumps({"metadata": metadata}).encode()))

        namespace = await create("/api/v1/namespaces", generateName="selectors-")
        path = f"/api/v1/namespaces/{namespace['metadata']['name']}/configmaps"
        for number, labels in enumerate(LABEL_SETS):
            await create(path, name=str(number), labels=labels)
        for text in texts:
            selector = Selector.of(text)
            for spelling in (text, str(selector)):
                listing = json.loads(await client.request("GET", f"{path}?labelSelector={quote(spelling)}"))
                assert {int(item["metadata"]["name"]) for item in listing["items"]} == selected(selector), spelling


async def test_what_we_refuse_the_server_refuses(control_plane):
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:
        for text in MALFORMED:
            with pytest.raises(SelectorError):
                Selector.of(text)
            with pytest.raises(ApiError) as caught:
                await client.request("GET", f"/api/v1/namespaces?labelSelector={quote(text)}")
            assert caught.value.code == 400, text
