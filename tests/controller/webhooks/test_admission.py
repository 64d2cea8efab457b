"""Defaulting and validation, as a client of the real API server meets them."""

import asyncio
import base64
import json
import ssl

import aiohttp
import pytest
import structlog

from tests.controller.webhooks.cluster import read
from trimtab.controller import Admission, Context, Denied, Reconciler, Watch, Webhook
from trimtab.controller.testing.assets import tool_path
from trimtab.kubeapi import ALL_NAMESPACES, ApiError, Invalid, Model, ObjectMeta, Quantity, Resource, resource, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations"


def config_map(name="one", data=None, **metadata):
    return ConfigMap(metadata=ObjectMeta(name=name, **metadata), data=data or {})


class ThemeWebhook(Webhook[ConfigMap]):
    reads = (Watch(Secret, indexes={"type": lambda secret: secret.type}),)

    def __init__(self):
        self.requests = []

    async def default(self, obj: ConfigMap, request: Admission[ConfigMap]) -> None:
        obj.data.setdefault("colour", "blue")

    async def validate(self, obj: ConfigMap, request: Admission[ConfigMap]) -> None:
        self.requests.append(request)
        if obj.data["colour"] == "brown":
            request.warn("brown is\nout of fashion")
        if obj.data["colour"] == "black":
            raise Denied("data.colour", "is too dark")
        if "secret" in obj.data:
            await request.get(Secret, obj.data["secret"])

    async def validate_delete(self, obj: ConfigMap, request: Admission[ConfigMap]) -> None:
        if "keep" in obj.metadata.labels:
            raise Denied("metadata.labels", "says to keep it")


async def kubectl(kube, *arguments):
    command = [tool_path("kubectl"), "--kubeconfig", kube.kubeconfig, "-n", kube.namespace, *arguments]
    process = await asyncio.create_subprocess_exec(*command, stdout=-1, stderr=-2)
    return (await process.communicate())[0].decode()


async def test_a_built_in_kind_is_defaulted_and_validated_until_the_manager_stops(kube):
    hook = ThemeWebhook()
    manager = await kube.start(hook)
    created = await kube.client.create(config_map(labels={"keep": ""}))
    assert created.data == {"colour": "blue"}
    await kube.client.patch(created, {"data": {"colour": "red"}})
    create, update = hook.requests
    assert (create.operation, create.old, create.user.username, create.dry_run) == ("CREATE", None, "admin", False)
    assert (update.operation, update.old.data) == ("UPDATE", {"colour": "blue"})

    with pytest.raises(Invalid, match=r"data\.colour: is too dark") as refusal:
        await kube.client.patch(created, {"data": {"colour": "black"}})
    assert [cause.field for cause in refusal.value.causes] == ["data.colour"]
    with pytest.raises(Invalid, match="says to keep it"):
        await kube.client.delete(created)
    with pytest.raises(Invalid, match=f"Secret {kube.namespace}/gone does not exist"):
        await kube.client.create(config_map("two", {"secret": "gone"}))
    assert 'requests_total{code="200",webhook="/default/theme"} 4.0' in manager.metrics().decode()

    await kube.stop(manager)
    assert (await kube.client.create(config_map("three", {"colour": "black"}))).data == {"colour": "black"}
    for kind in ("mutating", "validating"):
        assert (await read(kube, CONFIGURATIONS.format(kind)))["items"] == []


async def test_kubectl_shows_the_field_and_the_warning(kube):
    await kube.start(ThemeWebhook)
    refused = await kubectl(kube, "create", "configmap", "dark", "--from-literal=colour=black")
    assert "data.colour: is too dark" in refused
    warned = await kubectl(kube, "create", "configmap", "dull", "--from-literal=colour=brown")
    assert "Warning: brown is out of fashion" in warned


async def test_reads_come_from_the_cache(kube):
    seen = []

    class Counting(ThemeWebhook):
        async def validate(self, obj, request):
            seen.append([each.metadata.name for each in await request.list(Secret)])
            seen.append(len(await request.list(Secret, namespace=ALL_NAMESPACES, labels="tier=web")))
            seen.append(len(await request.list(Secret, index=("type", "example.com/odd"))))
            seen.append(await request.find(Secret, "absent"))

    await kube.client.create(Secret(metadata=ObjectMeta(name="b", labels={"tier": "web"})))
    await kube.client.create(Secret(metadata=ObjectMeta(name="a"), type="example.com/odd"))
    await kube.start(Counting)
    await kube.client.create(config_map())
    assert seen == [["a", "b"], 1, 1, None]


async def test_selectors_narrow_what_it_sees(kube):
    class Labelled(ThemeWebhook):
        selector = "themed"

    class Elsewhere(ThemeWebhook):
        namespace_selector = {"team": "design"}

    await kube.start(Labelled, Elsewhere)
    assert (await kube.client.create(config_map("plain"))).data == {}
    assert (await kube.client.create(config_map("themed", labels={"themed": ""}))).data == {"colour": "blue"}


async def test_whatever_a_hook_raises_refuses_without_its_text(kube):
    class Broken(Webhook[ConfigMap]):
        timeout = 1

        async def validate(self, obj, request):
            match obj.metadata.name:
                case "raises":
                    raise RuntimeError("hunter2")
                case "exits":
                    raise SystemExit("hunter2")
                case "cancelled":
                    raise asyncio.CancelledError("hunter2")
                case "returns":
                    return False
                case "undeclared":
                    await request.find(Secret, "hunter2")
                case "hangs":
                    await asyncio.Event().wait()
                case "twice":
                    raise ExceptionGroup("", [Denied("data.a", "is wrong"), Denied("data.b", "is too")])
            return None

    await kube.start(Broken)
    for name in ("raises", "exits", "cancelled", "returns", "undeclared"):
        with (
            structlog.testing.capture_logs() as logs,
            pytest.raises(ApiError, match="webhook broken failed") as refusal,
        ):
            await kube.client.create(config_map(name))
        assert "hunter2" not in str(refusal.value)
        assert [line["event"] for line in logs] == ["The webhook raised"]
    with pytest.raises(ApiError, match=r"did not finish within its timeout|deadline exceeded"):
        await kube.client.create(config_map("hangs"))
    with pytest.raises(Invalid, match=r"data\.a: is wrong; data\.b: is too"):
        await kube.client.create(config_map("twice"))
    await kube.client.create(config_map("fine"))


@pytest.mark.parametrize(("policy", "is_stored"), [("Fail", False), ("Ignore", True)])
async def test_the_failure_policy_decides_while_no_replica_answers(kube, policy, is_stored):
    hook = ThemeWebhook()
    hook.failure_policy = policy
    await kube.kill(await kube.start(hook))
    outcome = (await asyncio.gather(kube.client.create(config_map()), return_exceptions=True))[0]
    assert isinstance(outcome, ConfigMap) == is_stored


@pytest.mark.slow
async def test_a_validator_never_answers_from_an_unfilled_cache(fault_proxy, kube):
    class Unique(Webhook[ConfigMap]):
        reads = (Secret,)
        timeout = 3

        async def validate(self, obj, request):
            if await request.find(Secret, obj.metadata.name):
                raise Denied("metadata.name", "is taken")

    await kube.client.create(Secret(metadata=ObjectMeta(name="one")))
    released = asyncio.Event()
    fault_proxy.intercept(lambda record: released.wait(), verb=["list", "watch"], resource="secrets")
    manager = await kube.start(Unique, kubeconfig=fault_proxy.kubeconfig)
    with pytest.raises(ApiError, match=r"cannot tell yet: the cache of Secret .* is still being filled"):
        await kube.client.create(config_map())
    assert manager.readiness_problems()

    waiting = asyncio.create_task(kube.client.create(config_map()))
    await kube.wait_until(lambda: 'in_flight{webhook="/validate/unique"} 1.0' in manager.metrics().decode())
    released.set()
    with pytest.raises(Invalid, match="is taken"):
        await waiting


async def test_an_object_that_has_become_invalid_can_go_but_not_be_edited(kube):
    class Finalizing(Reconciler[ConfigMap]):
        finalizer = "example.com/ours"

        async def reconcile(self, obj: ConfigMap, ctx: Context) -> None: ...

    stale = await kube.client.create(config_map(data={"secret": "gone"}, finalizers=["example.com/a", "example.com/b"]))
    manager = await kube.start(ThemeWebhook)
    reconciling = await kube.start(Finalizing, ThemeWebhook)
    await kube.stop(manager)
    await kube.settle()
    # Nor is adding our own finalizer checked, where the reconciler and the webhook run together.
    await kube.wait_for(ConfigMap, "one", lambda obj: "example.com/ours" in obj.metadata.finalizers)
    await kube.client.patch(stale, {"metadata": {"finalizers": ["example.com/a", "example.com/ours"]}})
    with pytest.raises(Invalid, match="does not exist"):
        await kube.client.patch(stale, {"metadata": {"finalizers": ["example.com/a", "example.com/new"]}})

    await kube.client.delete(stale)
    await kube.wait_for(ConfigMap, "one", lambda obj: obj.metadata.finalizers == ["example.com/a"])
    for edit in ({"data": {"more": "x"}}, {"metadata": {"labels": {"more": "x"}}}):
        for finalizers in (["example.com/a"], []):
            with pytest.raises(Invalid, match="does not exist"):
                await kube.client.patch(
                    stale, {**edit, "metadata": {**edit.get("metadata", {}), "finalizers": finalizers}}
                )

    await kube.kill(reconciling)  # and it needs no replica at all
    await kube.client.patch(stale, {"metadata": {"finalizers": []}})
    await kube.wait_until_gone(ConfigMap, "one")


class Box(Model):
    name: str
    image_pull_policy: str = ""
    resources: dict[str, dict[str, Quantity]] = {}


class OldPodSpec(Model):
    containers: list[Box]


@resource("v1", kind="Pod", external=True)
class OldPod(Resource):
    spec: OldPodSpec


async def test_defaulting_through_a_partial_model_changes_one_field(kube):
    class Pulling(Webhook[OldPod]):
        async def default(self, pod, request):
            pod.spec.containers[1].image_pull_policy = "Never"

    box = {"image": "web:1", "env": [{"name": "A", "value": "b"}], "resources": {"limits": {"cpu": "1500m"}}}
    spec = {"hostname": "h", "containers": [{"name": "a", **box}, {"name": "b", **box}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}
    expected = (await kube.client.create(pod, dry_run=True))["spec"]
    expected["containers"][1]["imagePullPolicy"] = "Never"
    await kube.start(Pulling)
    assert (await kube.client.create(pod))["spec"] == expected


@pytest.mark.parametrize("annotations", [{}, {"a.io/gone": "1", "a.io/changed": "1"}])
async def test_the_stored_object_is_what_the_hook_made(kube, annotations):
    made = []

    @resource("webhooks.example.com/v1")
    class Shelf(Resource):
        spec: dict[str, dict[str, list[str]]] = {}

    class Editing(Webhook[Shelf]):
        async def default(self, shelf, request):
            shelf.metadata.annotations.pop("a.io/gone", None)
            shelf.metadata.annotations |= {"a.io/changed": "2", "a.io/new": "3"}
            books = shelf.spec["a~1/b"]
            books["~0/"] = [title for title in books["~0/"] if title not in "bde"] + ["z"]
            books["/~"] = books.pop("~/")
            shelf.spec["~"] = {"/": []}
            made.append(to_dict(shelf))

    await kube.start(Editing)
    spec = {"a~1/b": {"~0/": list("abcdef"), "~/": ["x"]}}
    stored = await kube.client.create(Shelf(metadata=ObjectMeta(name="s", annotations=annotations), spec=spec))
    assert stored.spec == made[0]["spec"] == {"a~1/b": {"~0/": list("acfz"), "/~": ["x"]}, "~": {"/": []}}
    assert stored.metadata.annotations == {"a.io/changed": "2", "a.io/new": "3"}


class Endpoint:
    """Calls a registered webhook as the API server would."""

    def __init__(self, configuration):

        config = configuration["webhooks"][0]["clientConfig"]
        self.url, self.tls = (
            config["url"],
            ssl.create_default_context(cadata=base64.b64decode(config["caBundle"]).decode()),
        )

    async def post(self, body, method="POST", **options):
        async with aiohttp.request(method, self.url, data=body, ssl=self.tls, **options) as response:
            return response.status, await response.read()


def review(obj, **request):
    request = {"uid": "1", "operation": "CREATE", "object": obj, **request}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).encode()


async def test_what_is_sent_to_the_server_and_what_comes_back(kube):
    class Idle(Webhook[OldPod]):
        async def default(self, pod, request):
            pod.spec.containers[0].resources["limits"]["cpu"] = Quantity("1500m")
            pod.metadata.creation_timestamp = pod.metadata.creation_timestamp

    await kube.start(Idle)
    assert (await read(kube, CONFIGURATIONS.format("validating")))["items"] == []
    endpoint = Endpoint((await read(kube, CONFIGURATIONS.format("mutating")))["items"][0])
    pod = {
        "metadata": {"name": "web", "creationTimestamp": "2026-01-01T01:00:00+01:00", "labels": None},
        "spec": {"containers": [{"name": "a", "resources": {"limits": {"cpu": "1.5", "memory": 1024}}}]},
    }
    status, answer = await endpoint.post(review(pod))
    assert (status, json.loads(answer)["response"]) == (200, {"uid": "1", "allowed": True})

    _, answer = await endpoint.post(review({"spec": {"containers": [{}]}}))
    causes = json.loads(answer)["response"]["status"]["details"]["causes"]
    assert [(cause["field"], cause["message"]) for cause in causes] == [("spec.containers[0].name", "Required value")]

    other_kind = {"group": "", "version": "v1", "kind": "Secret"}
    malformed = [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"kind":"AdmissionReview"}', review(None), review([])]
    malformed += [review(pod, operation="UPDATE"), review(pod, uid=7), review(pod, kind=other_kind)]
    assert {(await endpoint.post(body))[0] for body in malformed} == {400}
    assert (await endpoint.post(None, "GET"))[0] == 405

    async def endless():
        for _ in range(9):
            yield b" " * 2**20

    assert (await endpoint.post(endless()))[0] == 413
    assert (await endpoint.post(b"", headers={"Content-Length": str(2**40)}))[0] == 413
    assert (await endpoint.post(review(pod)))[0] == 200
