"""Puts CRDs and manifests into a cluster, in whatever order they were given."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import anyio
import msgspec

from trimtab.controller.access.reconciler_access import ReconcilerAccess, ready_conditions_of
from trimtab.controller.manifests.crds import crds_for
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.restoring import Restoration, is_from_elsewhere
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import AlreadyExists, ApiError, ConfigError, KindNotServed, NotFound
from trimtab.kubeapi.resources import Object, key_of, kind_of

_CRD_TIMEOUT = 60
_SET_BY_SERVER = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
)


def models_of(reconcilers: Iterable[Reconciler[Any]]) -> list[type[Object]]:
    """Every kind that the reconcilers declare, their own first."""
    declared = [ReconcilerAccess(reconciler) for reconciler in reconcilers]
    return [*(entry.model for entry in declared), *(m for e in declared for m in (*e.local.models, *e.remote.models))]


def is_crd(manifest: Mapping[str, Any]) -> bool:
    return bool(manifest["kind"] == "CustomResourceDefinition")


def crds_to_install(
    reconcilers: Sequence[Reconciler[Any]],
    hooks: Hooks,
    *,
    models: Iterable[type[Object]] = (),
    manifests: Sequence[Json] = (),
) -> list[Json]:
    """The CRDs among the manifests, and generated ones or stand-ins for all other kinds. None has conversion yet."""

    def identity(crd: Json) -> tuple[object, object]:
        spec = crd.get("spec") or {}
        return spec.get("group"), (spec.get("names") or {}).get("kind")

    given = {identity(crd): crd for crd in filter(is_crd, manifests)}
    every = [*models_of(reconcilers), *hooks.models, *models]
    others = [model for model in every if (kind_of(model).group, kind_of(model).name) not in given]
    ready = ready_conditions_of(map(ReconcilerAccess, reconcilers))
    return [*crds_for(others, stand_ins=True, converted=hooks.converted, ready_conditions=ready), *given.values()]


async def install_crds(client: Client, crds: Sequence[Json]) -> None:
    """Return once the server serves them all."""
    for crd in crds:
        with _naming(crd):
            await client.apply(_as_new(crd))
    with anyio.move_on_after(_CRD_TIMEOUT) as scope:
        for crd in crds:
            while not await _is_served(client, crd["spec"]):  # noqa: ASYNC110 (discovery cannot be watched)
                await anyio.sleep(0.02)
    if scope.cancelled_caught:
        raise ConfigError(
            f"the CRD {crd['metadata']['name']} was accepted but is not served: check its names for a clash"
        )


async def _is_served(client: Client, spec: Json) -> bool:
    for version in (version["name"] for version in spec["versions"] if version["served"]):
        try:
            listed = msgspec.json.decode(await client.request("GET", f"/apis/{spec['group']}/{version}"))
        except NotFound:
            return False
        if not any(entry["name"] == spec["names"]["plural"] for entry in listed["resources"]):
            return False
    return True


async def apply_manifests(client: Client, manifests: Sequence[Json]) -> list[Json]:
    """Create or apply each, with its status, making the namespaces that they name. Returns them as stored."""
    await install_crds(client, list(filter(is_crd, manifests)))
    others = sorted((m for m in manifests if not is_crd(m)), key=lambda manifest: manifest["kind"] != "Namespace")
    restoration, stored = Restoration(client, [m for m in others if await is_from_elsewhere(client, m)]), []
    for manifest in restoration.owners_first(others):
        with _naming(manifest):
            made = await _apply_with_status(client, await restoration.prepared(manifest))
            stored.append(restoration.note(manifest, made))
    for manifest, made in restoration.made:
        with _naming(manifest):
            await restoration.finish(manifest, made)
    return stored


async def _apply_with_status(client: Client, manifest: Json) -> Json:
    status = {"status": manifest["status"]} if manifest.get("status") else {}
    body = _as_new(manifest) | status
    try:
        stored = await _store(client, body)
    except NotFound:
        namespace = key_of(body).namespace or client.namespace
        with contextlib.suppress(AlreadyExists):
            await client.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        stored = await _store(client, body)
    if status and await _has_status_subresource(client, stored):
        namespace, name = key_of(stored)
        identity = {"apiVersion": body["apiVersion"], "kind": body["kind"]}
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        stored = await client.apply({**identity, "metadata": metadata, **status}, status=True)
    return stored


async def _store(client: Client, body: Json) -> Json:
    """By an apply where that can be, since what a create wrote would stay when a later manifest leaves it out."""
    if key_of(body).name:
        try:
            return await client.apply(body)
        except ApiError as error:
            if "duplicate entries" not in error.message:  # such as two variables of one name, which a Pod may have
                raise
    return await client.create(body)


async def _has_status_subresource(client: Client, stored: Json) -> bool:
    try:
        await client.subresource(stored, "status")
    except NotFound:
        return False
    return True


def _as_new(manifest: Json) -> Json:
    """Also for what `kubectl get -o yaml` printed."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SET_BY_SERVER}
    return {**{key: value for key, value in manifest.items() if key != "status"}, "metadata": metadata}


@contextlib.contextmanager
def _naming(manifest: Json) -> Iterator[None]:
    try:
        yield
    except (ApiError, KindNotServed, ValueError) as error:
        cure = "Add its CRD to the manifests" if isinstance(error, KindNotServed) else "Correct the manifest"
        raise ConfigError(f"{manifest['kind']} {key_of(manifest)} was refused: {error}. {cure}") from None
