"""The plug-in `component-class`: expands a KubeBlocks ComponentClassDefinition and checks it against constraints."""

from trimtab.reconcilers.component_class.reconciler import ComponentClassReconciler

__all__ = ["ComponentClassReconciler"]
