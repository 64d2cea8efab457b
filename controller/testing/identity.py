"""`kube.start(rbac=True)` and `trimtab dev --rbac`: a service account that has just the generated roles."""

import uuid
from collections.abc import Awaitable, Sequence
from typing import Any

import anyio

from trimtab.controller.election.default_lease import DEFAULT_ID
from trimtab.controller.manifests.operator_rules import operator_rules
from trimtab.controller.manifests.rbac import roles_for
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.seeding import apply_manifests
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import Installation
from trimtab.kubeapi.chain import Link, Request, Response, Send
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.resources import Key


class _Impersonation(Link):
    def __init__(self, user: str) -> None:
        self._user = user

    def send(self, request: Request, onward: Send) -> Awaitable[Response]:
        request.headers += (("Impersonate-User", self._user),)
        return onward(request)


async def restricted_identity(
    client: Client, reconcilers: Sequence[Reconciler[Any]], hooks: Hooks, options: dict[str, Any]
) -> Link:
    """`options` are the manager's. It returns once the API server knows the roles."""
    namespaces = [options["namespaces"]] if isinstance(options["namespaces"], str) else options["namespaces"]
    async with Connection.from_kubeconfig(options["kubeconfig"], options.get("context")) as connection:
        home = connection.namespace
    election, installation = options.get("leader_election"), None
    leases = {election.namespace or home: [election.id or DEFAULT_ID]} if election else {}
    if hooks and not options.get("webhook_cert_dir"):
        installation = Installation(namespace=options.get("webhook_namespace") or home)
        installation = installation._replace(name=options.get("webhook_name", installation.name))
    rules = operator_rules(reconcilers, hooks, namespaces, installation, leases)
    account = Key(client.namespace, f"operator-{uuid.uuid4().hex[:8]}")
    user = f"system:serviceaccount:{account.namespace}:{account.name}"
    await apply_manifests(client, roles_for(account.name, rules, account))
    with anyio.fail_after(30):
        for namespace, entries in rules.items():
            while not await _is_allowed(client, user, namespace, entries[0]):  # noqa: ASYNC110 (nothing to watch)
                await anyio.sleep(0.01)
    return _Impersonation(user)


async def _is_allowed(client: Client, user: str, namespace: str, rule: Json) -> bool:
    resource, _, subresource = rule["resources"][0].partition("/")
    attributes = {"group": rule["apiGroups"][0], "resource": resource, "subresource": subresource}
    attributes |= {"namespace": namespace, "verb": rule["verbs"][0], "name": rule.get("resourceNames", [""])[0]}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
    answer: Json = await client.create({**review, "spec": {"user": user, "resourceAttributes": attributes}})
    return bool(answer["status"]["allowed"])
