import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.processes import free_address, trimtab
from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller import Backoff, Blocked, Requeue
from trimtab.controller.observe.history import MAX_ENTRIES, MAX_OBJECTS, RUNS_PER_OBJECT, History, RunRecord
from trimtab.kubeapi import Key, ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.metrics.server import Page, serve
from trimtab.tools.cli.why import explained


@pytest.fixture
def address():
    return free_address()


async def why(*args):
    return await trimtab("why", *args)


async def refusal(*args):
    result = await why(*args)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


async def test_it_tells_what_woke_each_run_what_it_did_and_what_it_waits_for(kube, address):
    await kube.start(copier(), why_bind_address=address)
    await kube.settle()
    here, flags = kube.namespace, ("-n", kube.namespace, "--address", address)
    await kube.apply(widget("sky", source="colours"))
    await kube.settle()
    assert (await why("Widget/sky", *flags)).stdout.startswith(f"Widget {here}/sky, by made: blocked (NotFound)\n")

    await kube.apply(config_map("colours", value="blue"))
    await kube.settle()
    text = (await why("widgets.test.trimtab.dev/sky", *flags)).stdout
    assert re.sub(r"Run \w{12}, .*, took [\d.]+ ms", "Run", text).replace(here, "ns").splitlines() == [
        "Widget ns/sky, by made: ok",
        "  next run  when one of these changes",
        "  wakes on  the object itself",
        "            ConfigMap ns/colours",
        "",
        "Run",
        "  woken by  ConfigMap ns/colours added",
        "  read      ConfigMap ns/colours",
        "  wrote     update Widget ns/sky status",
        "  ended     ok",
        "",
        "Run",
        "  woken by  Widget ns/sky added",
        "  read      ConfigMap ns/colours (missing)",
        "  wrote     nothing",
        "  ended     blocked: NotFound: ConfigMap ns/colours does not exist",
    ]
    assert f"It has one in: {here}; pass -n" in await refusal("widget/sky", "--address", address)
    assert "knows no Widget" in await refusal("widget/a&name=sky\x1b", *flags)
    assert "no running reconciler reconciles pod. Choose from: Widget" in await refusal("pod/sky", *flags)

    # As under kubectl exec: the controller's own variable says where it is, and a proxy is in the way.
    env = {
        "TRIMTAB_WHY_BIND_ADDRESS": address.removeprefix("127.0.0.1"),
        "PYTHONPROFILEIMPORTTIME": "1",
        "no_proxy": "",
    }
    env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), f"http://{free_address()}")
    code, out, imports = await trimtab("why", "widget/sky", "-n", here, "-o", "json", env=env)
    assert code == 0
    assert [run["outcome"] for run in json.loads(out)["reconcilers"][0]["runs"]] == ["blocked", "success"]
    assert "click" in imports
    assert not re.findall("aiohttp|kubernetes_asyncio|structlog", imports)


async def test_it_holds_names_and_never_contents(kube, address):
    async def reconcile(obj, ctx):
        if obj.metadata.name == "loud":
            raise Blocked("Loud", "\x1b[2J\nsecond line")
        secret = await ctx.get(Secret, "password")
        obj.status.value = secret.data["value"].decode()
        await ctx.apply(config_map("copy", value=obj.status.value))
        raise ValueError(obj.status.value)

    # One failure only: the log of a retry would land in the command's captured output.
    made = reconciler(reconcile, reads=(Secret,), writes=(ConfigMap,), failure_backoff=Backoff(first=600))
    await kube.start(made, why_bind_address=address)
    password = Secret(metadata=ObjectMeta(name="password"), data={"value": b"hunter2"})
    await kube.apply(password, widget("leaky", source="hunter2"), widget("loud"))
    await kube.wait_for(Widget, "leaky", lambda obj: obj.status.value == "hunter2")
    await kube.settle()
    flags = ("-n", kube.namespace, "--address", address)
    for output in ("text", "json"):
        text = (await why("widget/leaky", "-o", output, *flags)).stdout
        assert f"Secret {kube.namespace}/password" in text
        assert "ValueError" in text
        assert not re.findall("hunter2|aHVudGVyMg", text)
    assert r"blocked: Loud: \x1b[2J\nsecond line" in (await why("widget/loud", *flags)).stdout


async def test_an_objects_history_is_bounded(kube, address):
    async def reconcile(obj, ctx):
        for number in range(MAX_ENTRIES + 7):
            await ctx.find(ConfigMap, f"c{number}")
        return Requeue(after=0 if busy.runs["busy"] < 3 * RUNS_PER_OBJECT else 600)

    busy = reconciler(reconcile, reads=(ConfigMap,))
    await kube.start(busy, why_bind_address=address)
    await kube.apply(widget("busy"))
    await kube.wait_until(lambda: busy.runs["busy"] == 3 * RUNS_PER_OBJECT)
    await kube.settle()
    flags = ("widget/busy", "-n", kube.namespace, "--address", address)
    [entry] = json.loads((await why(*flags, "-o", "json")).stdout)["reconcilers"]
    assert [(len(run["reads"]), run["omitted"]) for run in entry["runs"]] == [(MAX_ENTRIES, 7)] * RUNS_PER_OBJECT
    text = (await why(*flags)).stdout
    assert re.search(r"next run  in \d+ min, or when", text)
    assert re.search(r"ConfigMap \S+/c\d+\n +and 7 more\n\nRun", text)
    assert "7 more reads and writes" in text


def test_the_history_keeps_only_the_most_recently_run_objects():
    history, keys = History(), [Key("ns", str(number)) for number in range(MAX_OBJECTS + 10)]
    for key in (*keys[:MAX_OBJECTS], keys[0], *keys[MAX_OBJECTS:]):
        history.add(RunRecord("id", "made", "Widget", key, (), 0))
    assert [key for key in keys if not history.of("made", key)] == keys[1:11]


def test_a_standby_points_to_the_leader():
    entry = {"reconciler": "made", "state": "standby", "reason": "", "failures": 0, "runs": []}
    answer = {"kind": "Node", "namespace": "", "name": "a", "reconcilers": [entry]}
    assert list(explained(answer, datetime.now(UTC))) == [
        "Node a, by made: standby",
        "  This replica is not reconciling. Ask the one that holds the Lease.",
    ]


async def test_bad_input_gives_one_line_with_cause_and_cure(address):
    assert "write KIND/NAME" in await refusal("sky", "--address", address)
    assert "write --address HOST:PORT" in await refusal("widget/sky", "--address", "localhost")
    assert "turns `why` off" in await refusal("widget/sky", "--address", "0")
    assert re.search(
        "no controller answers .*refused.* Start `trimtab run`", await refusal("a/b", "--address", address)
    )
    async with serve(address, {"/metrics": lambda query: Page(b"")}):
        assert "is not `trimtab why`" in await refusal("widget/sky", "--address", address)


async def test_it_shows_a_refused_write_marks_finalize_and_lists_the_troubled(kube, address):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map(obj.spec.source))

    async def finalize(self, obj, ctx):
        if obj.spec.count:
            raise Blocked("InUse", "not yet")

    made = reconciler(reconcile, writes=(ConfigMap,), finalizer="test.trimtab.dev/why", finalize=finalize)
    await kube.start(made, why_bind_address=address)
    flags = ("-n", kube.namespace, "--address", address)
    await kube.apply(
        widget("fine", source="a"), widget("refused", source="Bad_Name"), widget("held", source="b", count=1)
    )
    await kube.settle()
    await kube.client.delete(widget("held"))
    await kube.settle()

    text = (await why("widget/refused", *flags)).stdout
    assert re.search(rf"refused +apply ConfigMap {kube.namespace}/Bad_Name.*RFC 1123", text)
    assert re.search(r"at +\S*test_why\.py:\d+", text)
    assert "(finalize)" in (await why("widget/held", *flags)).stdout
    listed = (await why("--address", address)).stdout.replace(f"{kube.namespace}/", "").splitlines()
    assert sorted(line.partition(" (")[0] for line in listed) == [
        "Widget held, by made: blocked",
        "Widget refused, by made: failing",
    ]
    await kube.client.patch(widget("held"), {"spec": {"count": 0}})
