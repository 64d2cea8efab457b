"""The plug-in `volume-class`: decides the class, size and access modes of each volume of an Acorn app."""

from trimtab.reconcilers.volume_class.reconciler import VolumeClassReconciler

__all__ = ["VolumeClassReconciler"]
