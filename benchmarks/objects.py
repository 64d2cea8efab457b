"""The Widgets and Pods of the workloads that every subject runs."""

from benchmarks.cluster import Object, new_object

NAMESPACE = "default"
WIDGETS = f"/apis/example.com/v1/namespaces/{NAMESPACE}/widgets"
CONFIG_MAPS = f"/api/v1/namespaces/{NAMESPACE}/configmaps"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
PROBED_POD = "zz-probed"  # last in every list

_STRING = {"type": "string"}
_WIDGET_SCHEMA = {
    "type": "object",
    "properties": {
        "spec": {"type": "object", "required": ["source"], "properties": {"source": _STRING, "payload": _STRING}},
        "status": {"type": "object", "properties": {"value": _STRING, "observedGeneration": {"type": "integer"}}},
    },
}
WIDGET_CRD = new_object(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "widgets.example.com",
    spec={
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": _WIDGET_SCHEMA},
            }
        ],
    },
)


def widget(name: str, source: str, namespace: str = NAMESPACE) -> Object:
    return new_object("example.com/v1", "Widget", name, namespace, spec={"source": source, "payload": "x" * 1024})


def pod_name(index: int) -> str:
    return f"shop-{index:06}"


def pod(name: str, value: str = "none") -> Object:
    """About 6 KB as the server returns it, with its defaults and `managedFields`."""
    metadata = {
        "labels": {"app.kubernetes.io/name": "shop", "pod-template-hash": "7d9c6b5f48", "value": value},
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "checksum/config": "5e" * 32},
    }
    spec = {
        "nodeName": "node-1",
        "containers": [_container("app", 8080, variables=12), _container("proxy", 9090, variables=4)],
        "volumes": [{"name": "config", "configMap": {"name": "shop"}}, {"name": "scratch", "emptyDir": {}}],
    }
    return new_object("v1", "Pod", name, NAMESPACE, metadata=metadata, spec=spec)


def _container(name: str, port: int, variables: int) -> Object:
    return {
        "name": name,
        "image": f"registry.example.com/shop/{name}:1.42.0",
        "args": [f"--listen=:{port}", "--config=/etc/shop/config.yaml"],
        "env": [{"name": f"SERVICE_{n}_URL", "value": f"https://service-{n}.shop.svc:8443"} for n in range(variables)],
        "ports": [{"name": name, "containerPort": port}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": port}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/shop"}, {"name": "scratch", "mountPath": "/tmp"}],
    }
