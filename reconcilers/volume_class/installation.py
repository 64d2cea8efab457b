"""The size of a volume that has no class, from Acorn's two configuration ConfigMaps."""

from collections.abc import Iterable
from typing import Any

import msgspec

from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.volume_class.condition import Unresolvable

CONFIG_NAMESPACE = "acorn-system"
CONFIG_NAMES = ("acorn-config", "acorn-config-dev")  # the later one wins

_KEYS = ("volumesizedefault", "profile")
_UNSET: tuple[Any, ...] = (None, "", [])


def installation_size(config_maps: Iterable[ConfigMap | None]) -> str:
    """They come in the order of CONFIG_NAMES, with None for one that is missing. The size is not checked here."""
    chosen: dict[str, Any] = {}
    for config in map(_read, filter(None, config_maps)):
        chosen |= {key: value for key, value in config.items() if value not in _UNSET}
    size, profile = chosen.get("volumesizedefault"), chosen.get("profile")
    if size is None:
        return "2Gi" if profile in ("production", "prod") else "10G"
    return size if isinstance(size, str) else msgspec.json.encode(size).decode()


def _read(config_map: ConfigMap) -> dict[str, Any]:
    """By lower-case key. Of two spellings the last counts, as in Acorn."""
    text = config_map.data.get("config", "").removeprefix("\ufeff") or "{}"
    try:
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        return {key.lower(): msgspec.json.decode(raw) for key, raw in fields.items() if key.lower() in _KEYS}
    except (msgspec.DecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Unresolvable(
            "InvalidConfiguration",
            f"ConfigMap {CONFIG_NAMESPACE}/{config_map.metadata.name}: data.config must be a JSON object ({cause})",
        ) from None
