"""The two KubeBlocks kinds, with only the fields in use.

Sizes are `Any`, not `Quantity`: one that is unreadable must fail its own class or rule, and not the whole object.
"""

from typing import Any

from trimtab.kubeapi import Model, Quantity, Resource, field, resource

CLUSTER_LABEL = "clusterdefinition.kubeblocks.io/name"
COMPONENT_LABEL = "apps.kubeblocks.io/component-def-ref"
PROVIDER_LABEL = "resourceconstraint.kubeblocks.io/provider"

MAX_VALUES = 50_000  # mappings, lists and scalars, in a constraint or in a definition's spec


def quantity(value: Any) -> Quantity:
    """Raises QuantityError. Spaces round a size are ignored, as when Kubernetes decodes one."""
    return Quantity(value.strip(" ") if isinstance(value, str) else value)


class DeclaredClass(Model):
    name: str = ""
    args: list[str] = []
    cpu: Any = None
    memory: Any = None


class Series(Model):
    naming_template: str = ""
    classes: list[DeclaredClass] = []


class Group(Model):
    template: str = ""
    vars: list[str] = []
    series: list[Series] = []


class DefinitionSpec(Model):
    groups: list[Group] = []


@resource("apps.kubeblocks.io/v1alpha1", scope="Cluster", external=True, short_names=["ccd"])
class ComponentClassDefinition(Resource):
    """Any definition fits this model, so that a malformed one still gets its finalizer, and can be deleted."""

    spec: Any = None  # read as a DefinitionSpec during the run
    status: Any = None  # may be damaged, and is then repaired


class CpuRule(Model):
    min: Any = None
    max: Any = None
    step: Any = None
    slots: list[Any] = []


class MemoryRule(Model):
    size_per_cpu: Any = field(default=None, name="sizePerCPU")
    min_per_cpu: Any = field(default=None, name="minPerCPU")
    max_per_cpu: Any = field(default=None, name="maxPerCPU")


class DeclaredRule(Model):
    name: str = ""
    cpu: CpuRule = field(default_factory=CpuRule)
    memory: MemoryRule = field(default_factory=MemoryRule)


class ComponentSelector(Model):
    component_def_ref: str = ""
    rules: list[str] = []


class ClusterSelector(Model):
    cluster_def_ref: str = ""
    components: list[ComponentSelector] = []


class ConstraintSpec(Model):
    rules: list[DeclaredRule] = []
    selector: list[ClusterSelector] = []


@resource("apps.kubeblocks.io/v1alpha1", scope="Cluster", external=True, short_names=["crc"], max_values=MAX_VALUES)
class ComponentResourceConstraint(Resource):
    spec: ConstraintSpec = field(default_factory=ConstraintSpec)
