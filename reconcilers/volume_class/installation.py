"""The size of a volume that has no class, from Acorn's two configuration ConfigMaps."""

from collections.abc import Iterable
from typing import Any

import msgspec

from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.reconcilers.volume_class.condition import Unresolvable

CONFIG_NAMESPACE = "acorn-system"
CONFIG_NAMES = ("acorn-config", "acorn-config-dev")  # the later one wins

_UNSET: tuple[Any, ...] = (None, "", [])


class _Config(msgspec.Struct, rename="camel"):
    volume_size_default: Any = None
    profile: Any = None


def installation_size(config_maps: Iterable[ConfigMap | None]) -> str:
    """They come in the order of CONFIG_NAMES, with None for one that is missing. The size is not checked here."""
    size = profile = None
    for config in map(_read, filter(None, config_maps)):
        size = size if config.volume_size_default in _UNSET else config.volume_size_default
        profile = profile if config.profile in _UNSET else config.profile
    if size is None:
        return "2Gi" if profile in ("production", "prod") else "10G"
    return size if isinstance(size, str) else msgspec.json.encode(size).decode()


def _read(config_map: ConfigMap) -> _Config:
    try:
        return msgspec.json.decode(config_map.data.get("config", "").removeprefix("\ufeff") or "{}", type=_Config)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Unresolvable(
            "InvalidConfiguration",
            f"ConfigMap {CONFIG_NAMESPACE}/{config_map.metadata.name}: data.config must be a JSON object ({cause})",
        ) from None
