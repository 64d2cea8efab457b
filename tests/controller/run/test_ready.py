"""The `Ready` condition, and `ctx.require_ready`."""

import pytest

from tests.support.widgets import config_map, reconciler
from trimtab.controller import Blocked, Requeue
from trimtab.kubeapi import (
    Condition,
    ConfigError,
    Model,
    ObjectMeta,
    Resource,
    field,
    from_dict,
    health_of,
    resource,
    set_condition,
    to_dict,
)
from trimtab.kubeapi.builtin.batch_v1 import Job
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


class LampSpec(Model):
    mode: str = ""

    def __post_init__(self):
        if self.mode == "unreadable":
            raise KeyError("a private detail")


class LampStatus(Model):
    observed_generation: int | None = None
    conditions: list[Condition] = []


@resource("ready.trimtab.dev/v1")
class Lamp(Resource):
    spec: LampSpec = field(default_factory=LampSpec)
    status: LampStatus = field(default_factory=LampStatus)


def lamp(mode=""):
    return Lamp(metadata=ObjectMeta(name="lamp"), spec=LampSpec(mode=mode))


async def by_mode(obj, ctx):
    match obj.spec.mode:
        case "requeue":
            return Requeue(after=3600)
        case "missing":
            await ctx.get(ConfigMap, "absent")
        case "later":
            raise Blocked("Busy", "not now", retry_after=3600)
        case "never":
            raise Blocked("Impossible", "not ever")
        case "raises":
            raise KeyError("a private detail")
        case "refused":
            await ctx.apply(config_map("Not_A_Name"))
        case "generated":
            await ctx.create(ConfigMap(metadata=ObjectMeta(generate_name="job-", labels={"bad label": ""})))
        case "new status":
            obj.status = LampStatus(conditions=obj.status.conditions)
    return None


async def conditions(kube):
    await kube.outcome(Lamp, "lamp")
    return {each.type: each for each in (await kube.client.get(Lamp, "lamp")).status.conditions}


@pytest.mark.parametrize(
    ("mode", "reason", "said", "companion"),
    [
        ("requeue", "Reconciled", "", None),
        ("missing", "NotFound", "absent", "Reconciling"),
        ("later", "Busy", "not now", "Reconciling"),
        ("never", "Impossible", "not ever", "Stalled"),
        ("raises", "ReconcileFailed", "KeyError", "Reconciling"),
        ("refused", "Invalid", "Not_A_Name", "Reconciling"),
        ("generated", "Invalid", "job-*", "Reconciling"),
        ("new status", "Reconciled", "", None),
    ],
)
async def test_it_shows_how_the_run_ended_and_recovers(kube, mode, reason, said, companion):
    made = reconciler(by_mode, Lamp, writes=(ConfigMap,))
    await kube.start(made)
    await kube.client.create(lamp(mode))
    shown = await conditions(kube)
    assert (shown["Ready"].status, shown["Ready"].reason) == ("False" if companion else "True", reason)
    assert said in shown["Ready"].message
    assert set(shown) == {"Ready", companion} - {None}
    stored = await kube.client.get(Lamp, "lamp")
    assert health_of(stored).state == {None: "Current", "Reconciling": "InProgress", "Stalled": "Failed"}[companion]
    assert "private" not in repr([stored, await kube.events(Lamp, "lamp")])

    runs = made.runs["lamp"]
    made.enqueue((kube.namespace, "lamp"))
    await kube.advance(60)
    assert made.runs["lamp"] > runs
    assert (await kube.client.get(Lamp, "lamp")).metadata.resource_version == stored.metadata.resource_version

    await kube.client.patch(stored, {"spec": {"mode": ""}})
    mended = await kube.wait_for(Lamp, "lamp", lambda found: health_of(found).state == "Current")
    assert ([c.type for c in mended.status.conditions], mended.status.observed_generation) == (["Ready"], 2)


async def test_an_object_that_was_never_reconciled_does_not_look_healthy(kube):
    await kube.install_crds(Lamp)
    assert health_of(await kube.client.create(lamp())).state == "InProgress"


async def test_the_authors_own_ready_stays_until_a_run_fails(kube):
    async def reconcile(obj, ctx):
        if obj.metadata.generation == 1:
            set_condition(obj.status.conditions, "Ready", False, reason="Warming")
        await by_mode(obj, ctx)

    await kube.start(reconciler(reconcile, Lamp))
    await kube.client.create(lamp())
    assert (await conditions(kube))["Ready"].reason == "Warming"
    await kube.client.patch(lamp(), {"spec": {"mode": "other"}})
    assert (await conditions(kube))["Ready"].reason == "Warming"
    await kube.client.patch(lamp(), {"spec": {"mode": "raises"}})
    assert (await conditions(kube))["Ready"].reason == "ReconcileFailed"


@pytest.mark.parametrize(("name", "expected"), [("Lit", {"Lit"}), (None, set())])
async def test_it_can_have_another_name_or_none(kube, name, expected):
    await kube.start(reconciler(by_mode, Lamp, ready_condition=name))
    await kube.client.create(lamp())
    assert set(await conditions(kube)) == expected


async def test_a_model_that_cannot_hold_it_fails_the_start(kube):
    with pytest.raises(ConfigError, match="conditions"):
        await kube.start(reconciler(by_mode, ConfigMap, ready_condition="Ready"))


async def test_a_failing_reconciler_is_not_hidden_by_one_that_succeeds(kube):
    async def fine(obj, ctx):
        return None

    await kube.start(reconciler(by_mode, Lamp), reconciler(fine, Lamp, name="fine"))
    await kube.client.create(lamp("never"))
    assert (await conditions(kube))["Ready"].reason == "Impossible"


async def test_it_is_never_ready_while_another_reconciler_still_fails(kube):
    async def second(obj, ctx):
        raise Blocked("Second", "still broken")

    first = await kube.start(reconciler(by_mode, Lamp))
    await kube.client.create(lamp("never"))
    await conditions(kube)
    other = await kube.start(reconciler(second, Lamp, name="second"))
    await kube.settle()
    await kube.stop(other)  # so that it cannot put Ready right afterwards
    await kube.client.patch(lamp(), {"spec": {"mode": ""}})
    ready = (await conditions(kube))["Ready"]
    assert (ready.status, ready.message) == ("False", "still broken")

    await kube.stop(first)
    await kube.start(reconciler(by_mode, Lamp, obsolete_field_managers=["second"]))
    assert [(each.type, each.status) for each in (await conditions(kube)).values()] == [("Ready", "True")]


async def test_a_models_own_check_that_raises_makes_a_misfit(kube):
    await kube.start(reconciler(by_mode, Lamp))
    manifest = to_dict(lamp()) | {"spec": {"mode": "unreadable"}}
    await kube.client.create(manifest)
    assert (await kube.outcome(Lamp, "lamp")).outcome == "blocked"
    state, message = health_of(await kube.client.patch(manifest, {}))
    assert (state, "KeyError" in message, "private" in message) == ("Failed", True, False)


async def run_a_job(obj, ctx):
    pod = {"restartPolicy": "Never", "containers": [{"name": "work", "image": "work"}]}
    ctx.require_ready(
        await ctx.apply(from_dict({"metadata": {"name": "job"}, "spec": {"template": {"spec": pod}}}, Job))
    )


async def test_it_waits_for_a_child_without_a_warning(kube):
    await kube.start(reconciler(run_a_job, Lamp, writes=(Job,)))
    await kube.client.create(lamp())
    ready = (await conditions(kube))["Ready"]
    assert (ready.status, ready.reason) == ("False", "ChildNotReady")
    assert f"Job {kube.namespace}/job" in ready.message
    assert await kube.events(Lamp, "lamp") == []

    await kube.make_ready(await kube.client.get(Job, "job"))
    assert (await conditions(kube))["Ready"].status == "True"


async def test_a_child_that_has_failed_blocks(kube):
    await kube.start(reconciler(run_a_job, Lamp, writes=(Job,)))
    await kube.client.create(lamp())
    failed = [
        {"type": type, "status": "True", "reason": "BackoffLimitExceeded"} for type in ("FailureTarget", "Failed")
    ]
    status = {"startTime": "2026-01-01T00:00:00Z", "failed": 1, "conditions": failed}
    await kube.client.patch(await kube.wait_for(Job, "job"), {"status": status}, status=True)
    shown = await conditions(kube)
    assert (shown["Ready"].reason, set(shown)) == ("ChildFailed", {"Ready", "Stalled"})
