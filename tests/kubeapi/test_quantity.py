import json
import random
import re
from fractions import Fraction

import pytest

from trimtab.kubeapi import Client, Quantity, QuantityError

SUFFIXES = ["", *"numkMGT", "Ki", "Mi", "Gi", "Ti", "e0", "e2", "E3", "e+7", "e-2", "e-11"]


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("0Gi", "0"),
        ("-0", "0"),
        (2, "2"),
        ("+010", "10"),
        (".5", "500m"),
        ("2000m", "2"),
        ("1000", "1k"),
        ("1073741824", "1073741824"),
        ("0.5Gi", "512Mi"),
        ("1024Gi", "1Ti"),
        ("1.5Ki", "1536"),
        ("0.5Ki", "512"),
        ("0.6Gi", "644245094400m"),
        ("120e2", "12e3"),
        ("1E3", "1e3"),
        ("1E", "1E"),
        ("1000E", "1000E"),
        ("1024Ei", "1024Ei"),
        ("1000e99", "1000e99"),
        ("0.1n", "1n"),
        ("-1e-99", "-1e-9"),
    ],
)
def test_canonical_printing(text, canonical):
    assert str(Quantity(text)) == canonical
    assert Quantity(canonical) == Quantity(text)


@pytest.mark.parametrize(
    "amount", ["", ".", "Gi", "1GB", "1K", "1gi", "1 Gi", " 1", "1\n", "1,5", "1_0", "1e", "1e100", 0.5, True, None]
)
def test_what_is_no_quantity(amount):
    with pytest.raises(QuantityError):
        Quantity(amount)


def test_comparison_is_by_value():
    assert len({Quantity("0.5"), Quantity("500m"), Quantity("5e-1")}) == 1
    assert Quantity("1G") < Quantity("1Gi") <= Quantity("1024Mi")
    assert Quantity("1") != "1"
    assert not Quantity("0m")


def test_arithmetic_is_exact():
    assert Quantity("0.1") + Quantity("0.2") == Quantity("0.3")
    assert Quantity("0.3") % Quantity("0.1") == Quantity()
    assert Quantity("1Gi") / Quantity("3Mi") == Fraction(1024, 3)
    assert Quantity("8Ei").value == 2**63
    results = [Quantity("1Gi") - Quantity("1Mi"), -Quantity("1k"), 3 * Quantity("1Mi"), Quantity(1) * Fraction(1, 3)]
    assert list(map(str, results)) == ["1023Mi", "-1k", "3Mi", "333333334n"]


def spellings(seed, count, suffixes=SUFFIXES, fractions=("", "", ".", ".0", ".5", ".125", ".001", ".3333333333")):
    pick = random.Random(seed).choice
    wholes = [0, 1, 3, 10, 24, 250, 512, 999, 1000, 1023, 1024, 1536, 2048, 12000]
    return [f"{pick(wholes)}{pick(fractions)}{pick(suffixes)}" for _ in range(count)]


def as_stored(amount):
    """The server prints a quantity to store it and again to answer, which turns 1.953125Ki into 2000 and then 2k."""
    return str(Quantity(str(amount)))


async def send(client, method, path, content=None):
    return json.loads(await client.request(method, path, body=content and json.dumps(content).encode()))


async def as_the_server_prints(client, texts):
    """An autoscaler's status takes any quantity, without the rounding and the bounds of a resource list."""
    path = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers"
    spec = {"maxReplicas": 1, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}}
    scaler = await send(client, "POST", path, {"metadata": {"generateName": "quantity-"}, "spec": spec})
    metrics = [{"type": "Resource", "resource": {"name": "cpu", "current": {"value": text}}} for text in texts]
    scaler["status"]["currentMetrics"] = metrics
    scaler = await send(client, "PUT", f"{path}/{scaler['metadata']['name']}/status", scaler)
    return [metric["resource"]["current"]["value"] for metric in scaler["status"]["currentMetrics"]]


async def test_printing_agrees_with_the_server(control_plane):
    texts = [sign + text for sign in ("", "-") for text in spellings(seed=len(sign), count=500)]
    ours = [as_stored(Quantity(text)) for text in texts]
    # The server echoes a spelling that looks canonical at a glance, such as 1.125. Trailing zeros prevent that.
    padded = [re.sub(r"^(-?[0-9]+)\.?([0-9]*)", r"\1.\g<2>000", text) for text in texts]
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:
        assert await as_the_server_prints(client, ours) == ours
        theirs = await as_the_server_prints(client, padded)
    assert [row for row in zip(texts, ours, theirs, strict=True) if row[1] != row[2]] == []


async def test_addition_agrees_with_the_servers_quota_accounting(control_plane):
    # Extended resources come in any number but only in whole amounts. The standard ones take fractions.
    names = [f"example.com/r{number}" for number in range(200)]
    used, asked = (
        dict(zip(names, spellings(seed, len(names), ["", "k", "M", "Ki", "Mi", "Gi", "e3"], [""]), strict=True))
        for seed in (1, 2)
    )
    used |= {"cpu": "0.1", "memory": "0.5Gi", "ephemeral-storage": "1.5Ki"}
    asked |= {"cpu": "200m", "memory": "1.5G", "ephemeral-storage": "0.001"}
    hard = {f"requests.{name}": "1P" for name in used}
    pod = {"containers": [{"name": "a", "image": "a", "resources": {"limits": asked}}]}
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:
        namespace = await send(client, "POST", "/api/v1/namespaces", {"metadata": {"generateName": "quantity-"}})
        path = f"/api/v1/namespaces/{namespace['metadata']['name']}"
        quota = await send(
            client, "POST", f"{path}/resourcequotas", {"metadata": {"name": "a"}, "spec": {"hard": hard}}
        )
        quota["status"] = {"hard": hard, "used": {f"requests.{name}": text for name, text in used.items()}}
        quota = await send(client, "PUT", f"{path}/resourcequotas/a/status", quota)
        before = quota["status"]["used"]
        pod = await send(client, "POST", f"{path}/pods", {"metadata": {"name": "a"}, "spec": pod})
        after = (await send(client, "GET", f"{path}/resourcequotas/a"))["status"]["used"]
    added = {f"requests.{name}": text for name, text in pod["spec"]["containers"][0]["resources"]["requests"].items()}
    assert after == {name: as_stored(Quantity(before[name]) + Quantity(added[name])) for name in hard}
