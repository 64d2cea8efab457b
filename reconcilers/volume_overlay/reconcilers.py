"""One reconciler for each kind of workload, and one for overlays that have no workload.

An overlay's status is written by its workload's reconciler while the workload is there, and by `TargetReconciler`
while it is not. Both wake when that status changes, so a write that was overtaken is put right.
"""

import copy
import hashlib
import time
from typing import NamedTuple, TypeVar

import msgspec

from trimtab.controller import Blocked, Context, Grant, Reconciler, Requeue, Watch
from trimtab.kubeapi import ApiError, DecodeError, NotFound, Unstructured
from trimtab.reconcilers.volume_overlay.entries import with_entries
from trimtab.reconcilers.volume_overlay.kinds import (
    WORKLOADS,
    DaemonSet,
    Deployment,
    StatefulSet,
    UnreadableOverlay,
    VolumeOverlay,
    Workload,
)
from trimtab.reconcilers.volume_overlay.merging import Json
from trimtab.reconcilers.volume_overlay.planning import REFUSALS, Plan, make_plan
from trimtab.reconcilers.volume_overlay.record import ANNOTATION, format_record, parse_record, says
from trimtab.reconcilers.volume_overlay.status import Outcome, refused, set_outcome, target_not_found

WorkloadT = TypeVar("WorkloadT", bound=Workload)


def _by_target(overlay: VolumeOverlay) -> str | None:
    target = overlay.spec.target_ref
    return None if overlay.metadata.deletion_timestamp else f"{target.kind}/{target.name}"


class _Remembered(NamedTuple):
    inputs: bytes  # a digest
    plan: Plan
    expires: float | None


class _WorkloadReconciler(Reconciler[WorkloadT]):
    supports_dry_run = True
    reads = (Watch(VolumeOverlay, prerequisite=True, optional=True, indexes={"target": _by_target}),)
    writes = (Grant(VolumeOverlay, ["patch"], subresource="status"),)
    retry_rejected_after = 300.0  # admission rules are not watched

    def ignores(self, workload: WorkloadT) -> bool:
        return workload.metadata.deletion_timestamp is not None

    async def reconcile(self, workload: WorkloadT, ctx: Context) -> Requeue | None:
        target = f"{type(workload).__name__}/{workload.metadata.name}"
        overlays = await ctx.list(VolumeOverlay, index=("target", target), skip_invalid=True)
        if not overlays and ANNOTATION not in workload.metadata.annotations:
            ctx.memo.clear()
            return None
        _, plan, expires = await self._plan(workload, overlays, ctx)
        try:
            await _write(workload, plan, ctx)
        except ApiError as error:
            if error.code in REFUSALS:
                for overlay, outcome in zip(overlays, plan.outcomes, strict=True):
                    await _report(overlay, refused(error.message) if outcome.reason == "Applied" else outcome, ctx)
            raise
        for overlay, outcome in zip(overlays, plan.outcomes, strict=True):
            await _report(overlay, outcome, ctx)
        return None if expires is None else Requeue(after=expires - time.monotonic())

    async def _plan(self, workload: WorkloadT, overlays: list[VolumeOverlay], ctx: Context) -> _Remembered:
        async def dry_run(template: Json) -> Json:
            trial = workload.replace(spec=workload.spec.replace(template=template))
            return (await ctx.update(trial, dry_run=True)).spec.template

        template, annotation = workload.spec.template, workload.metadata.annotations.get(ANNOTATION)
        versions = [(overlay.metadata.uid, overlay.metadata.generation) for overlay in overlays]
        inputs = hashlib.sha256(msgspec.json.encode([template, annotation, versions])).digest()
        last: _Remembered | None = ctx.memo.get("plan")
        if last and last.inputs == inputs and (last.expires is None or time.monotonic() < last.expires):
            return last
        claims = {claim.metadata.name for claim in workload.spec.volume_claim_templates}
        specs = [overlay.spec for overlay in overlays]
        plan = await make_plan(template, parse_record(annotation), claims, specs, dry_run)
        any_rejected = any(outcome.reason == "Rejected" for outcome in plan.outcomes)
        expires = time.monotonic() + self.retry_rejected_after if any_rejected else None
        ctx.memo["plan"] = remembered = _Remembered(inputs, plan, expires)
        return remembered


class DeploymentReconciler(_WorkloadReconciler[Deployment]):
    name = "volume-overlay-deployment"


class DaemonSetReconciler(_WorkloadReconciler[DaemonSet]):
    name = "volume-overlay-daemonset"


class StatefulSetReconciler(_WorkloadReconciler[StatefulSet]):
    name = "volume-overlay-statefulset"


class TargetReconciler(Reconciler[VolumeOverlay]):
    supports_dry_run = True
    name = "volume-overlay-target"
    watch = Watch(VolumeOverlay, verbs=())
    reads = tuple(WORKLOADS.values())

    def ignores(self, overlay: VolumeOverlay) -> bool:
        return overlay.metadata.deletion_timestamp is not None

    async def reconcile(self, overlay: VolumeOverlay, ctx: Context) -> None:
        target = overlay.spec.target_ref
        workload = await ctx.find(WORKLOADS[target.kind], target.name)
        if workload is None or workload.metadata.deletion_timestamp:
            await _report(overlay, target_not_found(target), ctx)

    async def invalid(self, overlay: Unstructured, error: DecodeError, ctx: Context) -> None:
        """Its workload's reconciler skips it, and so withdraws it: it must not go on saying `Applied`."""
        try:
            readable = await ctx.find(UnreadableOverlay, overlay["metadata"]["name"])
        except DecodeError:
            raise Blocked("InvalidObject", str(error)) from None
        if readable:
            await _report(readable, Outcome("Rejected", str(error)), ctx)


async def _write(workload: Workload, plan: Plan, ctx: Context) -> None:
    # A copy, since `update` refreshes the workload in place and the plan is remembered.
    workload.spec.template = with_entries(workload.spec.template, copy.deepcopy(plan.entries))
    annotations = workload.metadata.annotations
    if not says(annotations.get(ANNOTATION), plan.record):
        if text := format_record(plan.record):
            annotations[ANNOTATION] = text
        else:
            del annotations[ANNOTATION]
    await ctx.update(workload)


async def _report(overlay: VolumeOverlay | UnreadableOverlay, outcome: Outcome, ctx: Context) -> None:
    is_new_failure = set_outcome(overlay, outcome, ctx.now())
    try:
        await ctx.save_status(overlay)
    except NotFound:
        return  # its deletion is about to wake whoever read it
    if is_new_failure:
        ctx.event(outcome.reason, outcome.message, type="Warning", on=overlay)
