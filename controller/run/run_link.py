"""A run's link in the request chain. It records each write, and counts it as a read of what it returns."""

import asyncio

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.run.run import Run
from trimtab.controller.run.sightings import Target
from trimtab.controller.scheduling.pacing import Pacer, unpaced
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Change, Topic
from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.chain import Link, Request, Response, Send
from trimtab.kubeapi.errors import ApiError
from trimtab.kubeapi.resources import Key, Object, kind_named
from trimtab.kubeapi.stored import Projection, Stored, version_order
from trimtab.kubeapi.writes import Write, WriteResult


class RunLink(Link):
    def __init__(self, run: Run, watches: BoundWatches, pacer: Pacer) -> None:
        self._run, self._watches, self._pacer = run, watches, pacer

    async def send(self, request: Request, onward: Send) -> Response:
        self._run.require_live()
        watching = self._before(request.write) if request.write else []
        if not watching and request.action is None:
            self._run.note_uncached(request)
        answered = asyncio.get_running_loop().create_future()
        if request.mutates:
            self._run.hold_key_until(answered)  # the next run must see it, even if this one has left it behind
        in_request = unpaced.set(True)
        cached = [informer.store.get(*request.write.key) for _, informer in watching] if request.write else []
        try:
            response = await onward(request)
            if response.result and not self._run.has_ended:
                self._after(response.result, watching)
            elif request.action:
                self._run.note_action(*request.action)
            elif request.reads:
                self._run.sightings.fetched.add(self._target(*request.reads))
            return response
        except ApiError as error:
            if request.write and not self._run.has_ended:
                self._refused(request.write, error, watching, cached)
            elif request.action:
                error.refused = " ".join(map(str, request.action))
                self._run.note_action(*request.action, error)
            raise
        finally:
            answered.set_result(None)
            unpaced.reset(in_request)
            if self._pacer.is_resting:
                await asyncio.sleep(0)  # the author's code goes on from here, and so in its turn

    def leaving(self, request: Request) -> None:
        self._run.require_live()

    def _before(self, write: Write) -> list[tuple[BoundWatch, Informer]]:
        if write.echo_of:
            self._run.state.expect_echo(write.uid)
        if write.uid == self._run.stored.uid:
            return []
        resource = write.resource
        kind = kind_named(resource.api_version, resource.kind)
        watching = self._watches.for_write(kind, write.key.namespace)
        for bound, informer in watching:
            if write.before is None and bound.wake_model(write.model) and (cached := informer.store.get(*write.key)):
                write.before = cached.raw
        return watching

    def _after(self, result: WriteResult, watching: list[tuple[BoundWatch, Informer]]) -> None:
        write = result.write
        self._run.note_write(result)
        if write.verb in ("create", "apply") and not write.subresource:
            self._run.sightings.by_name[self._target(write.resource, result.key)] = True
        if write.echo_of and result.returned_object:
            self._run.state.record_echo(write.uid, write.echo_of, result.stored().version)
        for bound, informer in watching:
            depend_on(self._run, self._watches, result.key, write.model, bound, informer)
            if result.returned_object and not (write.dry_run or result.gone):
                self._catch_up(result, bound, informer)

    def _refused(
        self, write: Write, error: ApiError, watching: list[tuple[BoundWatch, Informer]], cached: list[Stored | None]
    ) -> None:
        """The cure is often a change to the target, such as the deletion of a child that cannot be changed."""
        error.refused = f"{write.verb} {write.resource.kind} {write.key} {write.subresource}".rstrip()
        self._run.note_refusal(write, error)
        for (bound, informer), before in zip(watching, cached, strict=True):
            depend_on(self._run, self._watches, write.key, write.model, bound, informer)
            if (now := informer.store.get(*write.key)) is not before:
                self._run.state.notice(
                    informer.spec.kind, Change(*write.key, before, now), bound.wake_model(write.model)
                )

    def _target(self, resource: ApiResource, key: Key) -> Target:
        return (id(self._watches), *resource.group_kind), key

    def _catch_up(self, result: WriteResult, bound: BoundWatch, informer: Informer) -> None:
        stored, current = result.stored(informer.spec.projection), informer.store.get(*result.key)
        if bound.watch.lazy:
            informer.bodies.offer(result.stored(Projection(managed_fields=bound.watch.managed_fields)))
        # The watch may have brought someone's later change before the response came.
        overtaken = (
            version_order(current.version) > version_order(stored.version) if current else informer.has_passed(stored)
        )
        if overtaken:
            change = Change(*result.key, stored, current)
            self._run.state.notice(informer.spec.kind, change, bound.wake_model(result.write.model))


def depend_on(
    run: Run, watches: BoundWatches, key: Key, model: type[Object] | None, bound: BoundWatch, informer: Informer
) -> None:
    run.state.subscribe(informer.subscribers, Topic("name", *key), bound.wake_model(model))
    if watches.start:
        watches.start(informer)
