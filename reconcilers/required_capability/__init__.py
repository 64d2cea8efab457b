"""`required-capability`: binds a Component's requirements to Capabilities, hands over parameters, reports readiness."""

from trimtab.reconcilers.required_capability.reconciler import RequiredCapabilityReconciler

__all__ = ["RequiredCapabilityReconciler"]
