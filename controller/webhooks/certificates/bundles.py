"""The objects that tell the API server whom to trust, and the patches that keep their `caBundle` right."""

import base64
import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from yarl import URL

from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import CONVERT_PATH, Installation
from trimtab.controller.webhooks.manifests import ADMISSION_GROUP, configuration_kinds
from trimtab.kubeapi.codec import Json

FIELD_MANAGER = "trimtab-webhooks"


class Target(NamedTuple):
    api_version: str
    kind: str
    name: str

    @classmethod
    def of_crd(cls, name: str) -> "Target":
        return cls("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)

    @classmethod
    def of_configuration(cls, kind: str, name: str) -> "Target":
        return cls(f"{ADMISSION_GROUP}/v1", kind, name)

    @property
    def path(self) -> str:
        return f"/apis/{self.api_version}/{self.kind.lower()}s/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def targets_of(hooks: Hooks, installation: Installation) -> list[Target]:
    configurations = (
        Target.of_configuration(kind, installation.configuration_name) for kind in configuration_kinds(hooks)
    )
    return [*configurations, *map(Target.of_crd, hooks.converted_kinds)]


def calls_to_us(obj: Json, installation: Installation) -> Iterator[tuple[str, Json]]:
    """Each `clientConfig` that leads to this operator, with its JSON pointer."""
    found = {f"/webhooks/{n}/clientConfig": each["clientConfig"] for n, each in enumerate(obj.get("webhooks") or ())}
    conversion = obj.get("spec", {}).get("conversion", {}).get("webhook", {}).get("clientConfig", {})
    if conversion.get("service") or conversion.get("url", "").endswith(CONVERT_PATH):
        found["/spec/conversion/webhook/clientConfig"] = conversion
    for pointer, config in found.items():
        service = config.get("service")
        if not service or (service["name"], service["namespace"]) == (installation.name, installation.namespace):
            yield pointer, config


def hosts_in(obj: Json, installation: Installation) -> Iterator[str]:
    """The names that a URL expects of the certificate."""
    for _, config in calls_to_us(obj, installation):
        with contextlib.suppress(ValueError):
            if host := URL(config.get("url", "")).raw_host:
                yield host


def injection(obj: Json, bundle: bytes, installation: Installation) -> list[Json]:
    wanted = base64.b64encode(bundle).decode()
    stale = (pointer for pointer, config in calls_to_us(obj, installation) if config.get("caBundle") != wanted)
    return _if_unchanged(obj, [{"op": "add", "path": f"{pointer}/caBundle", "value": wanted} for pointer in stale])


def disowning(obj: Json) -> list[Json]:
    """A field that has an owner outlives its parent in an apply: a release could not drop a webhook or conversion."""
    entries = obj["metadata"].get("managedFields") or []
    others = [entry for entry in entries if entry.get("manager") != FIELD_MANAGER]
    step = {"op": "replace", "path": "/metadata/managedFields", "value": others or [{}]}  # [] would change nothing
    return _if_unchanged(obj, [step] if len(others) < len(entries) else [])


def _if_unchanged(obj: Json, steps: list[Json]) -> list[Json]:
    version = {"op": "replace", "path": "/metadata/resourceVersion", "value": obj["metadata"]["resourceVersion"]}
    return [version, *steps] if steps else []
