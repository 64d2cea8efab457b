from trimtab.kubeapi import to_dict
from trimtab.kubeapi.builtin.apps_v1 import Deployment


def deployment(labels, status, env=()):
    container = {"name": "web", "image": "web", "env": list(env)}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "labels": labels},
        "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template},
        "status": status,
    }


async def test_a_second_smaller_manifest_removes_what_it_leaves_out(kube):
    await kube.apply(deployment({"kept": "1", "dropped": "2"}, {"replicas": 2, "readyReplicas": 1}))
    await kube.apply(deployment({"kept": "1"}, {"replicas": 2}))
    stored = to_dict(await kube.client.get(Deployment, "web"))
    assert (stored["metadata"]["labels"], stored["status"]) == ({"kept": "1"}, {"replicas": 2})


async def test_a_manifest_that_only_a_create_accepts_is_stored(kube):
    await kube.apply(deployment({}, {}, env=[{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]))
    (container,) = (await kube.client.get(Deployment, "web")).spec.template.spec.containers
    assert [variable.value for variable in container.env] == ["1", "2"]
