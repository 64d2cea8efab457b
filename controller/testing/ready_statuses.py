"""The statuses that Kubernetes' own controllers and the kubelet would write, were they there."""

from datetime import UTC, datetime

from trimtab.kubeapi.codec import Json


def ready_status(obj: Json) -> Json:
    """As a merge patch of the status."""
    spec, status, now = obj.get("spec") or {}, obj.get("status") or {}, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    observed = {"observedGeneration": obj["metadata"].get("generation")}
    replicas = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), spec.get("replicas", 1))

    def true(*types: str, reason: str = "") -> list[Json]:
        return [{"type": type, "status": "True", "reason": reason, "lastTransitionTime": now} for type in types]

    match obj["apiVersion"], obj["kind"]:
        case "apps/v1", "Deployment":
            conditions = true("Available", reason="MinimumReplicasAvailable")
            conditions += true("Progressing", reason="NewReplicaSetAvailable")
            updated = {"updatedReplicas": replicas["replicas"], "unavailableReplicas": None}
            return {**observed, **replicas, **updated, "conditions": conditions}
        case "apps/v1", "StatefulSet":
            revision = f"{obj['metadata']['name']}-{observed['observedGeneration']}"
            counts = dict.fromkeys(("currentReplicas", "updatedReplicas"), replicas["replicas"])
            return {**observed, **replicas, **counts, "currentRevision": revision, "updateRevision": revision}
        case "apps/v1", "ReplicaSet":
            return {**observed, **replicas, "fullyLabeledReplicas": replicas["replicas"], "conditions": None}
        case "apps/v1", "DaemonSet":
            names = ("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled")
            nodes = dict.fromkeys((*names, "numberReady", "numberAvailable"), 1)
            return {**observed, **nodes, "numberMisscheduled": 0, "numberUnavailable": None}
        case "batch/v1", "Job" if status.get("completionTime"):
            return {}
        case "batch/v1", "Job":
            count = spec.get("completions") or 1
            indexes = {"completedIndexes": f"0-{count - 1}" if count > 1 else "0"}
            return {
                "startTime": status.get("startTime", now),
                "completionTime": now,
                "succeeded": count,
                "active": None,
                "ready": 0,
                "conditions": true("SuccessCriteriaMet", "Complete", reason="CompletionsReached"),
            } | (indexes if spec.get("completionMode") == "Indexed" else {})
        case "v1", "Pod":
            running = {"ready": True, "started": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
            return {
                "phase": "Running",
                "startTime": status.get("startTime", now),
                "podIP": status.get("podIP", "192.0.2.1"),
                "conditions": true("PodScheduled", "Initialized", "ContainersReady", "Ready"),
                "containerStatuses": [
                    {"name": each["name"], "image": each["image"], "imageID": "", **running}
                    for each in spec["containers"]
                ],
            }
        case "v1", "PersistentVolumeClaim":
            return {"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]}
        case "v1", "Service":
            return {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}} if spec.get("type") == "LoadBalancer" else {}
    raise ValueError(
        f"make_ready knows workloads, Jobs, Pods, claims and Services, and not {obj['kind']}: "
        "write its status with kube.client.patch(obj, {'status': …}, status=True)"
    )
