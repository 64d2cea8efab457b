"""The Kubernetes API: models, selectors, quantities, errors and the REST client."""

from msgspec import Meta, field

from trimtab.kubeapi.auth.untrusted_kubeconfig import context_names
from trimtab.kubeapi.client import ALL_NAMESPACES, Client
from trimtab.kubeapi.codec import EncodeError, from_dict, has_more_values, to_dict
from trimtab.kubeapi.conditions import Condition, find_condition, remove_condition, set_condition
from trimtab.kubeapi.errors import (
    AlreadyExists,
    ApiError,
    ConfigError,
    Conflict,
    DecodeError,
    ExecError,
    Forbidden,
    Invalid,
    KindNotServed,
    NotFound,
    Unreachable,
)
from trimtab.kubeapi.health import Health, HealthState, health_of
from trimtab.kubeapi.markers import AlwaysSent, Format, ListMap, ListType, MapType, Rule
from trimtab.kubeapi.meta import LabelSelector, LabelSelectorRequirement, ObjectMeta, OwnerReference
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.pod_exec import ExecResult
from trimtab.kubeapi.quantity import Quantity, QuantityError
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.resources import Column, Key, Resource, Scale, Unstructured, resource
from trimtab.kubeapi.selectors import Selector, SelectorError
from trimtab.kubeapi.yaml_reading import yaml_values
from trimtab.kubeapi.yaml_scalars import yaml_scalar
from trimtab.kubeapi.yaml_stream import YamlError, yaml_events

__all__ = [
    "ALL_NAMESPACES",
    "AlreadyExists",
    "AlwaysSent",
    "ApiError",
    "Client",
    "Column",
    "Condition",
    "ConfigError",
    "Conflict",
    "DecodeError",
    "EncodeError",
    "ExecError",
    "ExecResult",
    "Forbidden",
    "Format",
    "Health",
    "HealthState",
    "Invalid",
    "Key",
    "KindNotServed",
    "LabelSelector",
    "LabelSelectorRequirement",
    "ListMap",
    "ListType",
    "MapType",
    "Meta",
    "Model",
    "NotFound",
    "ObjectMeta",
    "OwnerReference",
    "Quantity",
    "QuantityError",
    "Resource",
    "Rule",
    "Scale",
    "Selector",
    "SelectorError",
    "Unreachable",
    "Unstructured",
    "YamlError",
    "context_names",
    "field",
    "find_condition",
    "from_dict",
    "has_more_values",
    "health_of",
    "redact_text",
    "remove_condition",
    "resource",
    "set_condition",
    "to_dict",
    "yaml_events",
    "yaml_scalar",
    "yaml_values",
]
