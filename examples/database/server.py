"""The children of a Database."""

from trimtab.kubeapi import ObjectMeta, from_dict
from trimtab.kubeapi.builtin.apps_v1 import StatefulSet
from trimtab.kubeapi.builtin.core_v1 import Service, ServicePort, ServiceSpec

from .kinds import ADMIN, Database

LABEL = "example.com/database"


def service_for(database: Database) -> Service:
    name = database.metadata.name
    spec = ServiceSpec(cluster_ip="None", selector={LABEL: name}, ports=[ServicePort(name="sql", port=5432)])
    return Service(metadata=ObjectMeta(name=name), spec=spec)


def stateful_set_for(database: Database) -> StatefulSet:
    name, labels = database.metadata.name, {LABEL: database.metadata.name}
    password = {"secretKeyRef": {"name": f"{name}-{ADMIN}", "key": "password"}}
    container = {
        "name": "postgres",
        "image": database.spec.image,
        "env": [{"name": "POSTGRES_PASSWORD", "valueFrom": password}, {"name": "PGDATA", "value": "/data/pg"}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "readinessProbe": {"exec": {"command": ["pg_isready", "--host=127.0.0.1"]}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": database.spec.storage}}}
    spec = {
        "serviceName": name,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }
    return from_dict({"metadata": {"name": name}, "spec": spec}, StatefulSet)
