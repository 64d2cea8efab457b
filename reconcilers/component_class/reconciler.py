"""Reads a definition and its constraints, and publishes its classes when all of them conform."""

import time
from collections.abc import Iterable
from typing import Generic, Self, TypeVar

from anyio.lowlevel import checkpoint

from trimtab.controller import Blocked, Context, Reconciler, Watch
from trimtab.kubeapi import DecodeError
from trimtab.reconcilers.component_class.expansion import InvalidClass, accepted_status, expand
from trimtab.reconcilers.component_class.kinds import (
    CLUSTER_LABEL,
    COMPONENT_LABEL,
    PROVIDER_LABEL,
    ComponentClassDefinition,
    ComponentResourceConstraint,
)
from trimtab.reconcilers.component_class.rules import RulePool, component_key, selected_components

_TIME_SLICE = 0.01

T = TypeVar("T")


class ComponentClassReconciler(Reconciler[ComponentClassDefinition]):
    supports_dry_run = True
    name = "component-class"
    finalizer = "cluster.kubeblocks.io/finalizer"
    # Optional, so that definitions can still be deleted after the constraints' CRD has been.
    reads = (
        Watch(
            ComponentResourceConstraint,
            selector=PROVIDER_LABEL,
            indexes={"component": selected_components},
            optional=True,
        ),
    )

    async def reconcile(self, definition: ComponentClassDefinition, ctx: Context) -> None:
        try:
            classes = [expanded async for expanded in _Paced(expand(definition.spec))]
        except InvalidClass as error:
            raise Blocked("InvalidClass", str(error)) from None
        if classes:
            rules = await _rules_for(definition, ctx)
            async for candidate in _Paced(classes):
                if objection := rules.objection(candidate):
                    raise Blocked("ClassNotAllowed", objection + await _note_on_misfits(ctx))
        definition.status = accepted_status(definition.status, definition.metadata.generation, classes)

    async def finalize(self, definition: ComponentClassDefinition, ctx: Context) -> None:
        ctx.event("DeletingCR", f"Deleting ComponentClassDefinition {definition.metadata.name}")

    async def finalized(self, definition: ComponentClassDefinition, ctx: Context) -> None:
        ctx.event("DeletedCR", f"Deleted ComponentClassDefinition {definition.metadata.name}")


async def _rules_for(definition: ComponentClassDefinition, ctx: Context) -> RulePool:
    labels = definition.metadata.labels
    cluster, component = labels.get(CLUSTER_LABEL, ""), labels.get(COMPONENT_LABEL, "")
    index = ("component", component_key(cluster, component))
    rules = RulePool(cluster, component)
    async for constraint in _Paced(await ctx.list(ComponentResourceConstraint, index=index, skip_invalid=True)):
        rules.add(constraint)
    return rules


async def _note_on_misfits(ctx: Context) -> str:
    """A constraint that cannot be read gives no rules, which may be the real cause."""
    try:
        await ctx.list(ComponentResourceConstraint, index=("component", ""))
    except DecodeError as error:
        return f". One constraint does not count: {error}"
    return ""


class _Paced(Generic[T]):
    """Iterates, and gives the event loop a turn now and then, so that a huge definition holds up nothing else."""

    def __init__(self, items: Iterable[T]) -> None:
        self._items = iter(items)
        self._resumed = time.monotonic()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if time.monotonic() - self._resumed > _TIME_SLICE:
            await checkpoint()
            self._resumed = time.monotonic()
        for item in self._items:
            return item
        raise StopAsyncIteration
