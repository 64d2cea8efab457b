"""What one test has put into the cluster, and how it is all taken out again."""

import asyncio
import contextlib
import contextvars
from datetime import datetime

import anyio
import msgspec

from trimtab.controller.manager import Manager, internals_of
from trimtab.controller.testing import namespaces
from trimtab.controller.testing.aggregation import CLUSTER_ROLES, aggregated_rules
from trimtab.controller.testing.settling import settle
from trimtab.kubeapi.builtin.core_v1 import Namespace
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ApiError, Conflict, Invalid, KindNotServed, NotFound, Unreachable
from trimtab.kubeapi.meta import ObjectMeta
from trimtab.kubeapi.resources import Resource
from trimtab.kubeapi.writes import WriteResult

FINALIZING_TIME = 5.0

_SYSTEM_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")
_GONE = (NotFound, KindNotServed, Conflict, Invalid)


class Stage:
    """It also stands in for the namespace controller and for the aggregation of roles, for the writes that it sees."""

    def __init__(self, client: Client, namespace: str) -> None:
        self.client = client
        self.writes = 0
        self._namespace = namespace
        self._created: dict[str, Json] = {}  # by uid
        self._began: datetime | None = None
        self._sweeps: dict[str, asyncio.Task[None]] = {}  # by the namespace's uid
        self._swept: dict[str, str] = {}
        self._has_waited: frozenset[str] = frozenset()
        self._has_aggregated = False

    async def open(self) -> None:
        made = await self.client.create(Namespace(metadata=ObjectMeta(name=self._namespace)))
        self._began, self._uid = made.metadata.creation_timestamp, made.metadata.uid

    @property
    def is_at_rest(self) -> bool:
        return self._has_waited == set(self._sweeps)

    async def at_rest(self) -> None:
        """A namespace that a finalizer holds up is at rest too."""
        new, self._has_waited = set(self._sweeps) - self._has_waited, frozenset(self._sweeps)
        if new:
            await asyncio.wait([self._sweeps[uid] for uid in new], timeout=FINALIZING_TIME)

    async def note(self, result: WriteResult) -> None:
        write = result.write
        if write.dry_run:
            return
        self.writes += 1
        group_kind = write.resource.group_kind
        if group_kind == ("", "Namespace") and write.verb == "delete" and result.key.name != self._namespace:
            self._begin_sweep(result.key.name, result.uid)
        elif result.gone:
            self._created.pop(result.uid, None)
        elif write.verb in ("create", "apply") and result.returned_object and result.uid and self._is_new(result):
            metadata = {"namespace": result.key.namespace, "name": result.key.name, "uid": result.uid}
            self._created[result.uid] = {
                "apiVersion": write.resource.api_version,
                "kind": group_kind[1],
                "metadata": metadata,
            }
        if group_kind == ("rbac.authorization.k8s.io", "ClusterRole") and self._may_aggregate(result):
            await self._aggregate_roles()

    async def let_finalize(self, managers: list[Manager]) -> None:
        """Delete what the reconcilers reconcile while they still run, so that they remove what they made elsewhere."""
        controllers = [c for manager in managers for c in internals_of(manager)[1] if c.is_working]
        if not any(controller.declared.finalizers for controller in controllers):
            return
        handled = set[str]()
        with anyio.move_on_after(FINALIZING_TIME), contextlib.suppress(ApiError, Unreachable, RuntimeError):
            while True:
                kinds = {controller.declared.kind.name for controller in controllers}
                due = {uid: obj for uid, obj in self._created.items() if obj["kind"] in kinds}
                for controller in controllers:  # those that kubectl has made
                    for key, state in controller.states.items():
                        if key.namespace == self._namespace and state.uid not in due:
                            kind = controller.declared.kind
                            metadata = {"namespace": key.namespace, "name": key.name, "uid": state.uid}
                            due[state.uid] = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
                if due.keys() <= handled:
                    return
                for uid, obj in due.items():
                    if uid not in handled:
                        handled.add(uid)
                        with contextlib.suppress(*_GONE):
                            await self.client.delete(obj)
                for manager in managers:
                    await settle(manager)

    async def clear(self) -> None:
        for task in self._sweeps.values():
            task.cancel()
        await asyncio.gather(*self._sweeps.values(), return_exceptions=True)
        for obj in reversed(list(self._created.values())):
            with contextlib.suppress(*_GONE):
                if obj["kind"] not in ("Event", "Namespace", "CustomResourceDefinition"):
                    await self.client.patch(obj, {"metadata": {"uid": obj["metadata"]["uid"], "finalizers": None}})
                await self.client.delete(obj)
                if obj["kind"] == "Namespace":
                    self._swept[obj["metadata"]["uid"]] = obj["metadata"]["name"]
        for uid, name in self._swept.items():
            await namespaces.sweep(self.client, name, uid, force=True)
        with contextlib.suppress(*_GONE):
            await self.client.delete(Namespace(metadata=ObjectMeta(name=self._namespace)))
        await self._release_own_namespace()
        if self._has_aggregated:
            await self._aggregate_roles()

    async def _release_own_namespace(self) -> None:
        """Not on a real cluster, whose own controller also removes what the test has caused without knowing."""
        accounts = msgspec.json.decode(await self.client.request("GET", "/api/v1/namespaces/default/serviceaccounts"))
        if not accounts["items"]:  # so no controller manager runs
            await namespaces.release(self.client, self._namespace, self._uid, force=True)

    def _is_new(self, result: WriteResult) -> bool:
        """An apply may have met an object that was there before the test."""
        kind = result.write.resource.kind
        if result.write.verb == "create":
            return True
        if kind == "CustomResourceDefinition" or (
            kind == "Namespace" and result.key.name in (*_SYSTEM_NAMESPACES, self._namespace)
        ):
            return False
        created = result.stored().parse(Resource).metadata.creation_timestamp
        return bool(created and self._began and created >= self._began)

    def _begin_sweep(self, name: str, uid: str) -> None:
        if uid not in self._sweeps:
            self._swept[uid] = name
            sweeping = namespaces.sweep(self.client, name, uid, force=False)
            self._sweeps[uid] = asyncio.create_task(sweeping, context=contextvars.Context())

    def _may_aggregate(self, result: WriteResult) -> bool:
        if not result.returned_object:
            return self._has_aggregated
        return self._has_aggregated or bool(result.stored().labels) or b'"aggregationRule"' in result.stored().raw

    async def _aggregate_roles(self) -> None:
        self._has_aggregated = True
        roles = msgspec.json.decode(await self.client.request("GET", CLUSTER_ROLES))["items"]
        for name, rules in aggregated_rules(roles).items():
            role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
            await self.client.patch(role, {"rules": rules})
