"""Which PersistentVolume a binding means, and the record that follows from it."""

from collections.abc import Sequence

from trimtab.reconcilers.volume_class.condition import Unresolvable
from trimtab.reconcilers.volume_class.kinds import (
    CLASS_LABEL,
    MANAGED_LABEL,
    PROJECT_LABEL,
    PUBLIC_NAME_LABEL,
    PersistentVolume,
    Volume,
)


def public_key(project: str, public_name: str) -> str:
    """Label values hold no slash, so a name that is no label value matches no volume."""
    return f"{project}/{public_name}"


def public_key_of(volume: PersistentVolume) -> str | None:
    labels = volume.metadata.labels
    if labels.get(MANAGED_LABEL) == "true" and PROJECT_LABEL in labels and PUBLIC_NAME_LABEL in labels:
        return public_key(labels[PROJECT_LABEL], labels[PUBLIC_NAME_LABEL])
    return None


def only_match(reference: str, matches: Sequence[PersistentVolume]) -> PersistentVolume | None:
    """Of the volumes that have `reference` as their public name in the project."""
    if len(matches) > 1:
        names = ", ".join(sorted(match.metadata.name for match in matches))
        raise Unresolvable(
            "SeveralVolumes", f'several volumes have the public name "{reference}": {names}. Bind one by its own name'
        )
    return matches[0] if matches else None


def bound_record(reference: str, project: str, volume: PersistentVolume | None) -> Volume:
    # One message for both causes, so that it does not tell whether another project has such a volume.
    if volume is None or volume.metadata.labels.get(PROJECT_LABEL) != project:
        raise Unresolvable(
            "VolumeNotFound", f'project {project} has no volume "{reference}": create it, or correct spec.volumes'
        )
    return Volume(
        class_=volume.metadata.labels.get(CLASS_LABEL) or None,
        size=volume.spec.capacity.get("storage") or None,
        access_modes=[mode[:1].lower() + mode[1:] for mode in volume.spec.access_modes] or None,
    )
