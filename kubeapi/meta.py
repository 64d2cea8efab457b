"""The types of `meta/v1` that every API group shares."""

from datetime import datetime
from typing import Any

from trimtab.kubeapi.model import Model


class OwnerReference(Model):
    """An owner. The garbage collector deletes an object once all its owners have gone."""

    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool | None = None
    block_owner_deletion: bool | None = None


class ManagedFieldsEntry(Model):
    manager: str = ""
    operation: str = ""
    api_version: str = ""
    subresource: str = ""
    fields_v1: dict[str, Any] = {}


class ObjectMeta(Model):
    """What every object has beside its content."""

    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[OwnerReference] = []
    finalizers: list[str] = []
    managed_fields: list[ManagedFieldsEntry] = []


class LabelSelectorRequirement(Model):
    """A test of one label, with the operator In, NotIn, Exists or DoesNotExist."""

    key: str
    operator: str
    values: list[str] = []


class LabelSelector(Model):
    """Selects the objects that have all these labels, and meet all these requirements."""

    match_labels: dict[str, str] = {}
    match_expressions: list[LabelSelectorRequirement] = []
