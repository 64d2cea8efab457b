import importlib
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from trimtab.kubeapi import Client, ObjectMeta, builtin, from_dict, to_dict
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from trimtab.kubeapi.builtin.batch_v1 import CronJob
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.builtin.core_v1 import Container, EmptyDirVolumeSource, Secret, Volume
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.resources import kind_of
from trimtab.tools.codegen.builtin import API_VERSIONS, builtin_sources

FOLDER = Path(builtin.__file__).parent
KINDS = {
    (kind_of(member).api_version, kind_of(member).name): member
    for name in API_VERSIONS
    for member in vars(importlib.import_module(f"{builtin.__name__}.{name}")).values()
    if hasattr(member, "__kind__")
}
MANIFESTS = load_documents(Path(__file__).with_name("builtin_objects.yaml").read_bytes(), "builtin_objects.yaml")


def root_of(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


async def test_the_modules_are_what_the_generator_makes_of_the_server(control_plane):
    committed = {path.stem: path.read_text() for path in FOLDER.glob("*.py") if path.stem != "__init__"}
    assert committed == await builtin_sources(control_plane.kubeconfig), "run `make builtin`"


async def test_every_served_kind_has_a_model_with_its_plural_and_scope(control_plane):
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:
        served = {
            (api_version, entry["kind"]): (entry["name"], entry["namespaced"])
            for api_version in API_VERSIONS.values()
            for entry in msgspec.json.decode(await client.request("GET", root_of(api_version)))["resources"]
            if "/" not in entry["name"]
        }
    assert {key: (kind_of(KINDS[key]).plural, kind_of(KINDS[key]).namespaced) for key in served} == served
    assert KINDS.keys() - served.keys() == {("autoscaling/v1", "Scale"), ("policy/v1", "Eviction")}


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
async def test_what_the_server_makes_of_an_object_decodes_and_comes_back_unchanged(control_plane, manifest):
    cls = KINDS[manifest["apiVersion"], manifest["kind"]]
    kind = kind_of(cls)
    path = f"{root_of(kind.api_version)}{'/namespaces/default' if kind.namespaced else ''}/{kind.plural}"
    async with Client.from_kubeconfig(control_plane.kubeconfig) as client:
        sent = msgspec.json.encode(to_dict(from_dict(manifest, cls)))
        stored = msgspec.json.decode(await client.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", sent))
    assert to_dict(from_dict(stored, cls)) == stored


@pytest.mark.parametrize("cls", KINDS.values(), ids=lambda cls: cls.__name__)
def test_every_kind_can_be_built_from_a_name_alone(cls):
    kind = kind_of(cls)
    sent = to_dict(cls(metadata=ObjectMeta(name="a")))
    assert sent == {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "a"}}


def test_the_way_down_to_a_pod_spec_is_always_there_and_only_what_is_used_is_sent():
    job = CronJob()
    pod = job.spec.job_template.spec.template.spec
    pod.containers.append(Container(name="a"))
    pod.volumes.append(Volume(name="scratch", empty_dir=EmptyDirVolumeSource()))
    expected = {"containers": [{"name": "a"}], "volumes": [{"name": "scratch", "emptyDir": {}}]}
    assert to_dict(job)["spec"] == {"jobTemplate": {"spec": {"template": {"spec": expected}}}}
    assert CronJob().spec.job_template.spec.template.spec.containers == []


def test_wire_formats():
    renewed = "2024-01-01T00:00:00.000000Z"
    assert from_dict({"spec": {"renewTime": renewed}}, Lease).spec.renew_time == renewed
    assert from_dict({"data": {"a": "aGk="}}, Secret).data == {"a": b"hi"}
    assert from_dict({"spec": {"strategy": {"type": "NotYetInvented"}}}, Deployment).spec.strategy.type


def test_a_module_is_imported_only_on_demand():
    code = "import sys, trimtab.kubeapi.builtin.rbac_v1; print(*(m for m in sys.modules if 'kubeapi.builtin.' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "trimtab.kubeapi.builtin.rbac_v1\n"
