"""The reconciler of Components. It writes `boundTo`, a Capability's parameters, and the Component's status."""

import contextlib
from collections.abc import MutableMapping
from weakref import WeakValueDictionary

import anyio

from trimtab.controller import Blocked, Context, Reconciler, Watch
from trimtab.kubeapi import ApiError, Conflict, DecodeError, Key, Unstructured
from trimtab.reconcilers.required_capability import indexes, matching, parameters
from trimtab.reconcilers.required_capability.kinds import (
    Capability,
    CapabilityName,
    CapabilityReadiness,
    Component,
    ComponentName,
    MalformedCapability,
    Requirement,
)
from trimtab.reconcilers.required_capability.matching import Verdict
from trimtab.reconcilers.required_capability.status import set_verdicts


class RequiredCapabilityReconciler(Reconciler[Component]):
    supports_dry_run = True
    name = "required-capability"
    reads = (Watch(Component, indexes={"claim": indexes.by_claim}),)
    writes = (
        Watch(
            Capability, verbs=["patch"], prerequisite=True, indexes={"offer": indexes.by_offer, "fact": indexes.by_fact}
        ),
    )

    def __init__(self, settings: None = None) -> None:
        super().__init__(settings)
        self._turns: MutableMapping[Key, anyio.Lock] = WeakValueDictionary()

    def ignores(self, component: Component) -> bool:
        return component.metadata.deletion_timestamp is not None

    async def invalid(self, component: Unstructured, error: DecodeError, ctx: Context) -> None:
        if "deletionTimestamp" not in component["metadata"]:
            raise Blocked("InvalidComponent", str(error))

    async def reconcile(self, component: Component, ctx: Context) -> None:
        verdicts = await _Pass(component, ctx, self._turns).run()
        newly_failed = set_verdicts(component.status, verdicts, ctx.now())
        if newly_failed:
            await ctx.save_status()  # first, so that a conflict does not repeat the Events
        for name in newly_failed:
            ctx.event("RequirementFailed", _complaint(name, verdicts[name]), type="Warning")
        if failures := [_complaint(name, verdict) for name, verdict in verdicts.items() if verdict.type == "Failed"]:
            raise Blocked("RequirementFailed", "; ".join(failures), emit_event=False)


def _complaint(name: str, verdict: Verdict) -> str:
    return f'requirement "{name}": {verdict.message}'


class _Pass:
    """Once through a Component's requirements."""

    def __init__(self, component: Component, ctx: Context, turns: MutableMapping[Key, anyio.Lock]) -> None:
        self._component = component
        self._ctx = ctx
        self._turns = turns
        self._own_claims = set(indexes.by_claim(component))  # ahead of the index, while a binding is unsaved
        self._has_unsaved_binding = False
        self._failed_push: ApiError | None = None

    async def run(self) -> dict[str, Verdict]:
        requirements = list(self._component.spec.capabilities.requires)
        unusable = matching.unusable_names(requirements)
        verdicts = {
            entry.name: matching.badly_named(entry.name) if entry.name in unusable else await self._handle(entry)
            for entry in requirements
        }
        await self._save_bindings()
        if self._failed_push:
            raise self._failed_push
        return verdicts

    async def _handle(self, requirement: Requirement) -> Verdict:
        if not requirement.bound_to:
            index = ("offer", matching.need(requirement.spec))
            candidates = await self._ctx.list(CapabilityName, index=index, skip_invalid=True)
            choice = matching.choose(requirement, [candidate.metadata.name for candidate in candidates])
            if isinstance(choice, Verdict):
                return choice
            requirement.bound_to, self._has_unsaved_binding = choice, True
            self._own_claims.update(indexes.claims_of(requirement))
        if verdict := await self._if_settled(requirement):
            return verdict
        # Of the workers that patch one Capability at once, all but one would conflict.
        key = Key(self._component.metadata.namespace, requirement.bound_to)
        async with self._turns.setdefault(key, anyio.Lock()):
            return await self._settle(requirement)

    async def _if_settled(self, requirement: Requirement) -> Verdict | None:
        """Ask the index alone, so that other Components' parameters on the same Capability do not wake this one."""
        for fact in indexes.facts_needed(requirement):
            if not (found := await self._ctx.list(CapabilityReadiness, index=("fact", fact), skip_invalid=True)):
                return None
        return matching.readiness(found[0].status)

    async def _settle(self, requirement: Requirement) -> Verdict:
        try:
            capability = await self._ctx.find(Capability, requirement.bound_to)
        except DecodeError as error:
            raw = None
            with contextlib.suppress(DecodeError):  # nested too deeply even for that
                raw = await self._ctx.find(MalformedCapability, requirement.bound_to)
            return matching.malformed(requirement, raw or {}, str(error))
        if capability is None:
            return matching.missing(requirement)
        if not matching.matches(capability.spec, requirement.spec):
            return matching.mismatched(requirement, capability.spec)
        wanted = parameters.wanted_by(requirement)
        conflicts = {
            name: claimants
            for name, value in parameters.contested(capability.spec, wanted).items()
            if (claimants := await self._claimants(capability, name, value))
        }
        if parameters.push(capability.spec, wanted, conflicts):
            await self._save_bindings()
            await self._save_parameters(capability)
        return matching.conflicting(requirement, conflicts) if conflicts else matching.readiness(capability.status)

    async def _claimants(self, capability: Capability, parameter: str, value: str) -> set[str]:
        names: set[str] = set()
        for claim in indexes.claims_on(capability, parameter, value):
            found = await self._ctx.list(ComponentName, index=("claim", claim), skip_invalid=True)
            names.update(component.metadata.name for component in found)
            if claim in self._own_claims:
                names.add(self._component.metadata.name)
        return names

    async def _save_bindings(self) -> None:
        if self._has_unsaved_binding:
            await self._ctx.update(self._component)
            self._has_unsaved_binding = False

    async def _save_parameters(self, capability: Capability) -> None:
        try:
            await self._ctx.update(capability)
        except Conflict:
            raise
        except ApiError as error:  # one Capability that refuses must not hold back the other requirements
            self._failed_push = self._failed_push or error
