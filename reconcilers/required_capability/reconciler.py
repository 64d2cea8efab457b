"""The reconciler of Components. It writes `boundTo`, a Capability's parameters, and the Component's status."""

import contextlib
from collections.abc import MutableMapping, Set
from weakref import WeakValueDictionary

import anyio
from anyio.lowlevel import checkpoint

from trimtab.controller import Blocked, Context, Reconciler, Watch
from trimtab.kubeapi import ApiError, Conflict, DecodeError, Key, Unstructured
from trimtab.reconcilers.required_capability import indexes, matching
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
from trimtab.reconcilers.required_capability.parameters import MAX_PARAMETERS, Parameters, wanted_by
from trimtab.reconcilers.required_capability.status import set_verdicts

_MAX_FACTS = 32  # each look-up reads the Capability again, so past this it is cheaper to read it once, whole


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
    """Once through a Component's requirements: it finds their Capabilities, then meets those of each in list order."""

    def __init__(self, component: Component, ctx: Context, turns: MutableMapping[Key, anyio.Lock]) -> None:
        self._component = component
        self._requirements = list(component.spec.capabilities.requires)
        self._ctx = ctx
        self._turns = turns
        self._own_claims = set(indexes.by_claim(component))  # a new binding's count from its own turn on
        self._candidates: dict[str, list[str]] = {}  # by need
        self._to_bind: dict[str, Requirement] = {}  # by name, until their turn
        self._verdicts: dict[str, Verdict] = {}
        self._has_unsaved_binding = False
        self._failed_push: ApiError | None = None

    async def run(self) -> dict[str, Verdict]:
        unusable = matching.unusable_names(self._requirements)
        by_capability: dict[str, list[Requirement]] = {}
        for entry in self._requirements:
            if entry.name in unusable:
                self._decide(entry, matching.badly_named(entry.name))
            elif name := entry.bound_to or await self._choose(entry):
                by_capability.setdefault(name, []).append(entry.replace(bound_to=name))
        for name, bound in by_capability.items():
            await checkpoint()
            if not await self._are_settled(bound):
                # Of the workers that patch one Capability at once, all but one would conflict.
                async with self._turns.setdefault(Key(self._component.metadata.namespace, name), anyio.Lock()):
                    await self._settle(name, bound)
            for requirement in bound:
                self._bind(requirement)
        await self._save_bindings()
        if self._failed_push:
            raise self._failed_push
        return {entry.name: self._verdicts[entry.name] for entry in self._requirements}

    def _decide(self, requirement: Requirement, verdict: Verdict) -> None:
        self._verdicts[requirement.name] = verdict.as_one_of(len(self._requirements))

    async def _choose(self, requirement: Requirement) -> str | None:
        need = matching.need(requirement.spec)
        if need not in self._candidates:
            found = await self._ctx.list(CapabilityName, index=("offer", need), skip_invalid=True)
            self._candidates[need] = [candidate.metadata.name for candidate in found]
        choice = matching.choose(requirement, self._candidates[need])
        if isinstance(choice, Verdict):
            self._decide(requirement, choice)
            return None
        self._to_bind[requirement.name] = requirement
        return choice

    def _bind(self, requirement: Requirement) -> None:
        if stored := self._to_bind.pop(requirement.name, None):
            stored.bound_to, self._has_unsaved_binding = requirement.bound_to, True
            self._own_claims.update(indexes.claims_of(requirement))

    async def _are_settled(self, bound: list[Requirement]) -> bool:
        """Ask the index alone, so that other Components' parameters on the same Capability do not wake this one."""
        facts = dict.fromkeys(fact for requirement in bound for fact in indexes.facts_needed(requirement))
        if len(facts) > _MAX_FACTS:
            return False
        for fact in facts:
            if not (found := await self._ctx.list(CapabilityReadiness, index=("fact", fact), skip_invalid=True)):
                return False
        for requirement in bound:
            self._decide(requirement, matching.readiness(found[0].status))
        return True

    async def _settle(self, name: str, bound: list[Requirement]) -> None:
        if (capability := await self._capability(name, bound)) is None:
            return
        offered, parameters = matching.offers(capability.spec), Parameters(capability.spec)
        for requirement in bound:
            if requirement.name in self._to_bind and not parameters.overwritten.isdisjoint(wanted_by(requirement)):
                await self._save(capability, parameters)  # or after a crash its binding could claim the old value
            self._bind(requirement)
            if matching.need(requirement.spec) not in offered:
                self._decide(requirement, matching.mismatched(requirement, capability.spec))
            else:
                problem = await self._push(requirement, offered, parameters)
                self._decide(requirement, problem or matching.readiness(capability.status))
        if parameters.changed:
            await self._save(capability, parameters)

    async def _capability(self, name: str, bound: list[Requirement]) -> Capability | None:
        """If it is missing or malformed, that is the verdict on all that are bound to it."""
        try:
            if capability := await self._ctx.find(Capability, name):
                return capability
        except DecodeError as error:
            actual = matching.as_spelt({})
            with contextlib.suppress(DecodeError):  # nested too deeply even for that
                actual = matching.as_spelt(await self._ctx.find(MalformedCapability, name) or {})
            for requirement in bound:
                self._decide(requirement, matching.malformed(requirement, actual, str(error)))
        else:
            for requirement in bound:
                self._decide(requirement, matching.missing(requirement))
        return None

    async def _push(self, requirement: Requirement, offered: Set[str], parameters: Parameters) -> Verdict | None:
        wanted = wanted_by(requirement)
        if not parameters.has_room_for(wanted):
            return matching.full(requirement, MAX_PARAMETERS)
        conflicts = {
            name: claimants
            for name, value in parameters.contested(wanted).items()
            if (claimants := await self._claimants(indexes.claims_on(requirement.bound_to, offered, name, value)))
        }
        parameters.push(wanted, conflicts)
        return matching.conflicting(requirement, conflicts) if conflicts else None

    async def _claimants(self, claims: list[str]) -> set[str]:
        await checkpoint()
        own, names = self._component.metadata.name, set[str]()
        for claim in claims:
            found = await self._ctx.list(ComponentName, index=("claim", claim), skip_invalid=True)
            names.update(component.metadata.name for component in found)
        return names - {own} if self._own_claims.isdisjoint(claims) else names | {own}

    async def _save_bindings(self) -> None:
        if self._has_unsaved_binding:
            await self._ctx.update(self._component)
            self._has_unsaved_binding = False

    async def _save(self, capability: Capability, parameters: Parameters) -> None:
        await self._save_bindings()
        parameters.mark_saved()
        try:
            await self._ctx.update(capability)
        except Conflict:
            raise
        except ApiError as error:  # one Capability that refuses must not hold back the other requirements
            self._failed_push = self._failed_push or error
