"""Fetches what a run read, with the user's own credentials, as manifests that repeat the run elsewhere."""

import asyncio
import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from trimtab.controller.manifests.crds import BUILT_IN_GROUPS
from trimtab.kubeapi.api_resource import parse_path
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ApiError, ConfigError, NotFound
from trimtab.kubeapi.managed_fields import OWNER_ANNOTATION, SHARED_ANNOTATION
from trimtab.kubeapi.redaction import HIDDEN
from trimtab.kubeapi.resources import key_of

_AT_ONCE = 16
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# The server refuses these keys with no value.
_STAND_INS = {".dockerconfigjson": b"{}", ".dockercfg": b"{}", "ssh-privatekey": HIDDEN.encode()}


@dataclass
class Capture:
    manifests: list[Json] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # reads that found nothing
    problems: list[str] = field(default_factory=list)


async def capture(client: Client, answers: Iterable[Json], *, with_secrets: bool) -> Capture:
    """`answers` has what each reconciler of the object says."""
    answers, result = list(answers), Capture()
    subject = answers[0]["object"]
    paths = list(dict.fromkeys([subject, *(path for answer in answers for path in answer["paths"])]))
    result.missing = list(dict.fromkeys(text for answer in answers for text in answer["missing"]))
    for kind in sorted({kind for answer in answers for kind in answer["elsewhere"]}):
        result.problems.append(f"what it read of {kind} in another cluster is not captured")
    turns = asyncio.Semaphore(_AT_ONCE)

    async def fetch(path: str) -> list[Json]:
        # The controller is only asked for names, so nothing that it says may lead to more than an object or a list.
        named = parse_path(path.partition("?")[0])
        if named is None or named.subresource:
            raise ConfigError("what answers at that address is not a Trimtab controller. Check --address")
        described = f"{named.plural} {named.key}".rstrip("/ ")
        try:
            async with turns:
                found = msgspec.json.decode(await client.request("GET", path), type=Json)
        except ApiError as error:
            if path == subject:
                raise ConfigError(f"cannot read {described}: {error}. Check --kubeconfig and --context") from None
            if isinstance(error, NotFound):
                result.missing.append(described)
            else:
                result.problems.append(f"cannot read {described}: {error}")
            return []
        if named.key.name:
            return [found]
        identity = {"apiVersion": named.api_version, "kind": found["kind"].removesuffix("List")}
        return [identity | item for item in found.get("items") or ()]

    fetched = [await fetch(subject), *await asyncio.gather(*map(fetch, paths[1:]))]
    objects = {obj["metadata"].get("uid") or id(obj): obj for group in fetched for obj in group}
    versions: dict[str, str] = {}
    for path in [*paths, *(path for answer in answers for path in answer["kinds"])]:
        if named := parse_path(path.partition("?")[0]):
            group, _, version = named.api_version.rpartition("/")
            if group not in BUILT_IN_GROUPS:
                versions.setdefault(f"{named.plural}.{group}", version)
    for name, version in versions.items():
        result.manifests += [_portable_crd(crd, version) for crd in await fetch(f"{_CRDS}/{name}")]
    ordered = [*fetched[0], *sorted(list(objects.values())[1:], key=lambda obj: (obj["kind"], key_of(obj)))]
    result.manifests += [_portable(obj, with_secrets) for obj in ordered]
    return result


def _portable_crd(crd: Json, version: str) -> Json:
    """Its conversion webhook is in the other cluster, so the version that was read is made the one that is stored."""
    spec = {name: value for name, value in crd["spec"].items() if name != "conversion"}
    if crd["spec"].get("conversion", {}).get("strategy") == "Webhook":
        spec["versions"] = [{**each, "storage": each["name"] == version} for each in spec["versions"]]
    approval = {k: v for k, v in crd["metadata"].get("annotations", {}).items() if k == "api-approved.kubernetes.io"}
    metadata: Json = {"name": crd["metadata"]["name"]} | ({"annotations": approval} if approval else {})
    return {"apiVersion": crd["apiVersion"], "kind": crd["kind"], "metadata": metadata, "spec": spec}


def _portable(obj: Json, with_secrets: bool) -> Json:
    metadata: dict[str, Any] = {name: value for name, value in obj["metadata"].items() if name != "resourceVersion"}
    obj = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **obj, "metadata": metadata}
    if with_secrets or (obj["apiVersion"], obj["kind"]) != ("v1", "Secret"):
        return obj
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {key: _without_content(key, text) for key, text in annotations.items()}
    return obj | {"data": {key: base64.b64encode(_STAND_INS.get(key, b"")).decode() for key in obj.get("data") or {}}}


def _without_content(annotation: str, text: str) -> str:
    """Our own marks name an owner, which the replay needs. Their fourth word is a digest of the content."""
    words = text.split(" ")
    is_mark = annotation in (OWNER_ANNOTATION, SHARED_ANNOTATION) and len(words) == 5
    return " ".join([*words[:3], "-", words[4]]) if is_mark else HIDDEN
