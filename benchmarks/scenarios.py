"""For each bundled reconciler: the objects that give it work, and how to tell that the work is done.

Objects come in blocks of ten. Every other block is in one crowded namespace, where a reconciler that looks at all of an
object's neighbours costs quadratic time. Object N is the same at every size, so a larger set extends a smaller one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.cluster import Object, new_object

BLOCK = 10
NAMESPACES = ("crowded", *(f"team-{n:02}" for n in range(25)))


@dataclass(frozen=True)
class Scenario:
    shared: Sequence[Object]
    objects: Callable[[int], Iterator[Object]]  # the Nth reconciled object, and those that it alone brings along
    observed: str  # the collection in which each reconciled object, or its namesake, shows the result
    is_converged: Callable[[Object], bool]


def name_of(index: int) -> str:
    return f"item-{index:06}"


def namespace_of(index: int) -> str:
    block = index // BLOCK
    return NAMESPACES[1 + block // 2 % (len(NAMESPACES) - 1)] if block % 2 else NAMESPACES[0]


def _has_condition(obj: Object, condition_type: str) -> bool:
    conditions = obj.get("status", {}).get("conditions", ())
    return any(condition["type"] == condition_type and condition["status"] == "True" for condition in conditions)


_GIANT_SWARM = "application.giantswarm.io/v1alpha1"
_REPOSITORY = {"type": "oci", "URL": "oci://registry.example.com/charts"}  # for `oci` no index is fetched
_CATALOG = {"title": "Shelf", "description": "", "logoURL": "", "storage": _REPOSITORY, "repositories": [_REPOSITORY]}


def _app(index: int) -> Iterator[Object]:
    name, namespace = name_of(index), namespace_of(index)
    spec: Object = {
        "catalog": "shelf",
        "name": "shop",
        "namespace": namespace,
        "version": "1.2.3",
        "kubeConfig": {"inCluster": True},
        "namespaceConfig": {"labels": {"tier": "gold"}},
    }
    if index % BLOCK == 0:
        spec["userConfig"] = {"configMap": {"name": name, "namespace": namespace}}
        values = f"replicas: 3\ningress:\n  host: {name}.example.com\n  tls: true\n"
        yield new_object("v1", "ConfigMap", name, namespace, data={"values": values})
    yield new_object(_GIANT_SWARM, "App", name, namespace, spec=spec)


_KUBEBLOCKS = "apps.kubeblocks.io/v1alpha1"
_ENGINES = 20


def _constraint(engine: int) -> Object:
    rule = {"name": "general", "cpu": {"min": "0.5", "max": 64, "step": "0.5"}, "memory": {"sizePerCPU": "4Gi"}}
    component = {"componentDefRef": "server", "rules": ["general"]}
    return new_object(
        _KUBEBLOCKS,
        "ComponentResourceConstraint",
        f"engine-{engine}",
        metadata={"labels": {"resourceconstraint.kubeblocks.io/provider": "example"}},
        spec={"rules": [rule], "selector": [{"clusterDefRef": f"engine-{engine}", "components": [component]}]},
    )


def _class_definition(index: int) -> Iterator[Object]:
    labels = {
        "clusterdefinition.kubeblocks.io/name": f"engine-{index % _ENGINES}",
        "apps.kubeblocks.io/component-def-ref": "server",
    }
    classes = [{"args": [str(cores), str(cores * 4)]} for cores in (1, 2, 4)]
    group = {
        "template": "cpu: {{ .cores }}\nmemory: {{ .gib }}Gi",
        "vars": ["cores", "gib"],
        "series": [{"namingTemplate": "general-{{ .cores }}c{{ .gib }}g", "classes": classes}],
    }
    yield new_object(
        _KUBEBLOCKS, "ComponentClassDefinition", name_of(index), metadata={"labels": labels}, spec={"groups": [group]}
    )


_HALKYON = "halkyon.io/v1beta1"


def _component(index: int) -> Iterator[Object]:
    name, namespace = name_of(index), namespace_of(index)
    needed = {"category": "database", "type": f"engine-{index // BLOCK}", "version": "15"}
    if index % BLOCK == 0:
        yield new_object(_HALKYON, "Capability", name, namespace, spec=needed, status={"reason": "Ready"})
    parameters = [{"name": "halkyon.schema", "value": "shop"}]
    requirement = {"name": "db", "autoBindable": True, "spec": {**needed, "parameters": parameters}}
    yield new_object(_HALKYON, "Component", name, namespace, spec={"capabilities": {"requires": [requirement]}})


_VOLUME_CLASS = new_object(
    "internal.admin.acorn.io/v1",
    "ClusterVolumeClassInstance",
    "standard",
    default=True,
    size={"default": "4Gi"},
    allowedAccessModes=["readWriteOnce"],
)


def _app_instance(index: int) -> Iterator[Object]:
    name, namespace = name_of(index), namespace_of(index)
    bindings = []
    if index % BLOCK == 0:
        bindings.append({"target": "data", "volume": name})
        labels = {"acorn.io/public-name": name, "acorn.io/app-namespace": namespace, "acorn.io/managed": "true"}
        spec = {"capacity": {"storage": "8Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": f"/srv/{name}"}}
        yield new_object("v1", "PersistentVolume", f"pv-{name}", metadata={"labels": labels}, spec=spec)
    status = {"namespace": name, "appSpec": {"volumes": {"data": {}, "cache": {"size": "1Gi"}}}}
    yield new_object("internal.acorn.io/v1", "AppInstance", name, namespace, spec={"volumes": bindings}, status=status)


def _overlay(index: int) -> Iterator[Object]:
    name, namespace = name_of(index), namespace_of(index)
    containers = [{"name": "app", "image": "registry.example.com/shop:1.2.3"}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers}}
    workload = {"selector": {"matchLabels": {"app": name}}, "template": template}
    yield new_object("apps/v1", "Deployment", name, namespace, spec=workload)
    spec = {
        "targetRef": {"kind": "Deployment", "name": name},
        "volumes": [{"volume": {"name": "certs", "secret": {"secretName": "ca"}}}],
        "volumeMounts": [{"volumeMount": {"name": "certs", "mountPath": "/certs"}}],
    }
    yield new_object("trimtab.dev/v1alpha1", "VolumeOverlay", name, namespace, spec=spec)


SCENARIOS = {
    "app-chart": Scenario(
        [
            new_object("v1", "Namespace", "giantswarm"),
            new_object(_GIANT_SWARM, "Catalog", "shelf", "default", spec=_CATALOG),
        ],
        _app,
        f"/apis/{_GIANT_SWARM}/charts",
        lambda chart: chart["spec"].get("tarballURL") == f"{_REPOSITORY['URL']}/shop:1.2.3",
    ),
    "component-class": Scenario(
        [_constraint(engine) for engine in range(_ENGINES)],
        _class_definition,
        f"/apis/{_KUBEBLOCKS}/componentclassdefinitions",
        lambda definition: len(definition.get("status", {}).get("classes", ())) == 3,
    ),
    "required-capability": Scenario(
        [],
        _component,
        f"/apis/{_HALKYON}/components",
        lambda component: component.get("status", {}).get("reason") == "Ready",
    ),
    "volume-class": Scenario(
        [_VOLUME_CLASS],
        _app_instance,
        "/apis/internal.acorn.io/v1/appinstances",
        lambda app: _has_condition(app, "resolved-offerings"),
    ),
    "volume-overlay": Scenario(
        [],
        _overlay,
        "/apis/trimtab.dev/v1alpha1/volumeoverlays",
        lambda overlay: _has_condition(overlay, "Ready"),
    ),
}
