"""YAML for settings, in which a setting's type decides what a scalar is: to a text, `n` and `1.10` are text."""

import math
from typing import Any

import yaml

from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.yaml_reading import Composer
from trimtab.kubeapi.yaml_scalars import Scalar, yaml_scalar


class Unquoted(str):
    """A scalar that could be a boolean or a number."""


class _AsWritten(Composer):
    def plain(self, event: yaml.ScalarEvent) -> Any:
        value = yaml_scalar(event.value)
        return value if value is None or isinstance(value, str) else Unquoted(event.value)

    def key(self, value: Scalar, event: yaml.Event) -> str:
        return str(getattr(event, "value", value))

    def merge(self, mapping: dict[str, Any], inherited: dict[str, Any]) -> None:
        """As the YAML standard has it, a mapping's own keys win wherever they stand."""
        mapping |= inherited | mapping


def load_settings(data: bytes | str, source: str) -> list[Any]:
    return load_documents(data, source, composer=_AsWritten)


def resolved(value: Any) -> Any:
    """For a setting whose type does not say. A single letter is then more likely text than a boolean."""
    if isinstance(value, dict):
        return {key: resolved(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(resolved, value))
    if not isinstance(value, Unquoted):
        return value
    scalar = yaml_scalar(value)
    is_text = value.lower() in ("y", "n") or (isinstance(scalar, float) and not math.isfinite(scalar))
    return str(value) if is_text else scalar
