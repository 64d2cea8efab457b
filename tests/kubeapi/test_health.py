import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from trimtab.kubeapi import Condition, Model, Resource, field, from_dict, health_of, resource, set_condition
from trimtab.kubeapi.builtin.apps_v1 import Deployment

# Generated objects, each with what `status.Compute` of sigs.k8s.io/cli-utils v0.37.2 said about it.
VERDICTS = defaultdict(list)
for line in Path(__file__).with_name("kstatus_verdicts.jsonl").read_text().splitlines():
    verdict, content = json.loads(line)
    VERDICTS[content["apiVersion"], content["kind"]].append((verdict, content))

SITE = {"apiVersion": "example.com/v1", "kind": "Site"}


@pytest.mark.parametrize(("api_version", "kind"), VERDICTS)
def test_mappings_and_partial_models_get_the_verdict_of_kstatus(api_version, kind):
    @resource(api_version, kind=kind, external=True)
    class Bare(Resource):
        pass

    for verdict, content in VERDICTS[api_version, kind]:
        assert health_of(content).state == verdict, content
        assert health_of(from_dict(content, Bare)) == health_of(content)
        assert health_of(content).message


def test_the_message_says_what_is_missing():
    status = {"replicas": 3, "updatedReplicas": 3, "availableReplicas": 1}
    deployment = from_dict({"spec": {"replicas": 3}, "status": status}, Deployment)
    assert health_of(deployment) == ("InProgress", "1 of 3 Pods are available")


def test_an_edit_to_the_status_counts():
    class SiteStatus(Model):
        conditions: list[Condition] = []

    @resource("example.com/v1")
    class Site(Resource):
        status: SiteStatus = field(default_factory=SiteStatus)

    site = from_dict(SITE, Site)
    set_condition(site.status.conditions, "Stalled", True, reason="NoTheme", message="the theme is missing")
    assert health_of(site) == ("Failed", "the theme is missing")


@pytest.mark.parametrize(("age", "state"), [(14, "InProgress"), (15, "Failed")])
def test_a_pod_gets_some_time_to_be_scheduled(age, state):
    created = datetime(2024, 1, 1, tzinfo=UTC)
    unscheduled = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"creationTimestamp": created}}
    pod["status"] = {"phase": "Pending", "conditions": [unscheduled]}
    assert health_of(pod, now=created + timedelta(seconds=age)).state == state


@pytest.mark.parametrize(
    "status", [None, "up", {"conditions": 5}, {"conditions": [None, {"type": ["Ready"]}]}, {"observedGeneration": "a"}]
)
def test_a_status_of_another_shape_says_nothing(status):
    assert health_of(SITE | {"metadata": {"generation": 1}, "status": status}).state == "Current"


def test_a_pod_whose_node_is_lost_is_in_progress():
    assert health_of({"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Unknown"}}).state == "InProgress"
