"""Reads what each volume of an app needs, by name or index and only when it is needed, and records the results."""

from trimtab.controller import Blocked, Context, Reconciler, Watch
from trimtab.kubeapi import DecodeError
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.volume_class.bound import bound_record, only_match, public_key, public_key_of
from trimtab.reconcilers.volume_class.condition import Unresolvable, with_outcome
from trimtab.reconcilers.volume_class.installation import CONFIG_NAMES, CONFIG_NAMESPACE, installation_size
from trimtab.reconcilers.volume_class.kinds import (
    PROJECT_LABEL,
    AppInstance,
    Binding,
    ClassSize,
    ClusterVolumeClassInstance,
    Offer,
    PersistentVolume,
    ProjectVolumeClassInstance,
    Volume,
    VolumeClass,
)
from trimtab.reconcilers.volume_class.records import Records
from trimtab.reconcilers.volume_class.unbound import completed, default_class, is_candidate, offer_of, stated

_CLASS_INDEXES = {"candidate": lambda volume_class: "default" if is_candidate(volume_class) else None}
_CANDIDATES = ("candidate", "default")


class VolumeClassReconciler(Reconciler[AppInstance]):
    supports_dry_run = True
    name = "volume-class"
    watch = Watch(AppInstance, verbs=())
    emits_events = False
    reads = (
        # Prerequisites, not optional: a record made while the classes read as empty would stay pinned.
        Watch(ProjectVolumeClassInstance, indexes=_CLASS_INDEXES, prerequisite=True),
        Watch(ClusterVolumeClassInstance, indexes=_CLASS_INDEXES, prerequisite=True),
        Watch(PersistentVolume, selector=PROJECT_LABEL, indexes={"public-name": public_key_of}),
        Watch(ConfigMap, namespace=CONFIG_NAMESPACE),
    )

    def ignores(self, app: AppInstance) -> bool:
        return not app.status.namespace

    async def reconcile(self, app: AppInstance, ctx: Context) -> None:
        status, generation = app.status, app.metadata.generation
        try:
            records = await _resolve(app, ctx) if status.app_spec.volumes else {}
        except (Unresolvable, DecodeError) as fault:  # of all that is read, only a class can be a misfit
            error = fault if isinstance(fault, Unresolvable) else Unresolvable("InvalidClass", str(fault))
            status.conditions = with_outcome(status.conditions, error.message, generation, ctx.now())
            raise Blocked(error.reason, error.message) from None
        status.resolved_offerings.volumes.update(records)
        status.conditions = with_outcome(status.conditions, None, generation, ctx.now())


async def _resolve(app: AppInstance, ctx: Context) -> dict[str, Volume]:
    default = default_class(await _default_candidates(ctx))
    bindings = {binding.target: binding for binding in app.spec.volumes}
    earlier, offers, records = app.status.resolved_offerings, _Offers(ctx), Records()
    bound: dict[str, Volume] = {}  # by reference
    for name, request in sorted(app.status.app_spec.volumes.items()):
        binding = bindings.get(name) or Binding()
        if binding.volume:
            if binding.volume not in bound:
                bound[binding.volume] = await _resolve_bound(binding.volume, app.metadata.namespace, ctx)
            records.add(name, bound[binding.volume].replace())
        else:
            volume = stated(earlier.volumes.get(name) or Volume(), binding, request, default)
            records.add(name, completed(name, volume, await offers.needed_by(volume), earlier.volume_size))
    return records.by_name


async def _default_candidates(ctx: Context) -> list[VolumeClass]:
    if in_project := await ctx.list(ProjectVolumeClassInstance, index=_CANDIDATES):
        return [*in_project]
    in_cluster = await ctx.list(ClusterVolumeClassInstance, index=_CANDIDATES)
    return [found for found in in_cluster if not await ctx.find(ProjectVolumeClassInstance, found.metadata.name)]


async def _resolve_bound(reference: str, project: str, ctx: Context) -> Volume:
    matches = await ctx.list(PersistentVolume, index=("public-name", public_key(project, reference)))
    volume = only_match(reference, matches) or await ctx.find(PersistentVolume, reference)
    return bound_record(reference, project, volume)


class _Offers:
    """Reads each class, and the configuration, at most once in a run, and only for a volume that has a gap to fill."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._known: dict[str | None, Offer] = {}

    async def needed_by(self, volume: Volume) -> Offer:
        if volume.size and (volume.access_modes or not volume.class_):
            return Offer()
        if volume.class_ not in self._known:
            self._known[volume.class_] = await self._read(volume.class_)
        return self._known[volume.class_]

    async def _read(self, name: str | None) -> Offer:
        find = self._ctx.find
        if name:
            return offer_of(
                await find(ProjectVolumeClassInstance, name) or await find(ClusterVolumeClassInstance, name)
            )
        config_maps = [await find(ConfigMap, config, namespace=CONFIG_NAMESPACE) for config in CONFIG_NAMES]
        return Offer(size=ClassSize(default=installation_size(config_maps)))
