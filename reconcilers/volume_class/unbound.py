"""The default class, and the record of a volume that is bound to no PersistentVolume."""

import re
from collections.abc import Sequence

from trimtab.kubeapi import DecodeError, from_dict, has_more_values
from trimtab.reconcilers.volume_class.condition import Unresolvable
from trimtab.reconcilers.volume_class.kinds import MAX_OFFER_VALUES, Offer, Size, Volume, VolumeClass

_GIGABYTES = re.compile(r"\+?0*[0-9]{1,6}|-[0-9]+")  # a whole number below 1000000
_QUANTITY = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?", re.ASCII)


def is_candidate(volume_class: VolumeClass) -> bool:
    return volume_class.default and not volume_class.inactive


def default_class(candidates: Sequence[VolumeClass]) -> str | None:
    """The name of the only candidate."""
    names = sorted(candidate.metadata.name for candidate in candidates)
    if len(names) > 1:
        scope = "project" if candidates[0].metadata.namespace else "cluster"
        raise Unresolvable(
            "SeveralDefaults",
            f"only one {scope} volume class may be an active default, but these are: {', '.join(names)}",
        )
    return names[0] if names else None


def stated(record: Volume, binding: Volume, request: Volume, default: str | None) -> Volume:
    """What is decided before the class is looked at. Class and modes are pinned by the record; the size is not."""
    return Volume(
        class_=record.class_ or binding.class_ or request.class_ or default,
        access_modes=record.access_modes or binding.access_modes or request.access_modes or None,
        size=_first_set(binding.size, request.size, record.size),
    )


def offer_of(volume_class: VolumeClass | None) -> Offer:
    if volume_class is None:
        return Offer()
    name = f"volume class {volume_class.metadata.name}"
    offered = {"size": volume_class.size, "allowedAccessModes": volume_class.allowed_access_modes}
    if has_more_values(offered, MAX_OFFER_VALUES):
        raise Unresolvable(
            "InvalidClass",
            f"{name}: size and allowedAccessModes have more than {MAX_OFFER_VALUES} values: shorten them",
        )
    try:
        return from_dict(offered, Offer)
    except DecodeError as error:
        raise Unresolvable("InvalidClass", f"{name}: {error}") from None


def completed(name: str, volume: Volume, offer: Offer, legacy_size: Size) -> Volume:
    """The record: what was stated, with the gaps filled and the size checked."""
    size = _first_set(volume.size, offer.size.default, legacy_size)
    return Volume(
        class_=volume.class_,
        access_modes=volume.access_modes or offer.allowed_access_modes or None,
        size=None if size is None else _checked(name, size),
    )


def _first_set(*sizes: Size) -> str | None:
    return next((str(size) for size in sizes if size not in (None, "")), None)


def _checked(name: str, size: str) -> str:
    if _GIGABYTES.fullmatch(size):
        return f"{size}G"
    if not _QUANTITY.fullmatch(size):
        raise Unresolvable("InvalidSize", f'volume {name}: the size must be a quantity, such as 10G, not "{size}"')
    return size
