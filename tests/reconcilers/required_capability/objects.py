"""Manifests for the tests of required-capability. A keyword `pool="5"` is the parameter `halkyon.pool`."""

from trimtab.kubeapi import Unstructured, resource


@resource("halkyon.io/v1beta1", kind="Component")
class RawComponent(Unstructured):
    pass


@resource("halkyon.io/v1beta1", kind="Capability")
class RawCapability(Unstructured):
    pass


def parameters(**values):
    return [{"name": f"halkyon.{name}", "value": value} for name, value in values.items()]


def service(category="database", type="postgres", version=None, **values):
    spec = {"category": category, "type": type, "version": version, "parameters": parameters(**values)}
    return {key: value for key, value in spec.items() if value}


def capability(name="pg", *, status=None, **options):
    manifest = {"apiVersion": "halkyon.io/v1beta1", "kind": "Capability", "metadata": {"name": name}}
    return manifest | {"spec": service(**options), "status": status or {"reason": "Ready"}}


def requirement(name="db", bound_to=None, *, auto=False, **options):
    binding = {"boundTo": bound_to} if bound_to else {}
    return {"name": name, "spec": service(**options), "autoBindable": auto, **binding}


def component(name, *requirements, **metadata):
    manifest = {"apiVersion": "halkyon.io/v1beta1", "kind": "Component", "metadata": {"name": name, **metadata}}
    return manifest | {"spec": {"capabilities": {"requires": list(requirements)}}}
