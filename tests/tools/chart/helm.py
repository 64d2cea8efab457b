"""The chart through real Helm, and its Pods as local processes."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import yaml
from yarl import URL

from tests.support.processes import ROOT, Running
from trimtab.controller.testing.assets import tool_path

CHART = ROOT / "helm" / "trimtab"
ALL_FIVE = {"reconcilers": ["app-chart", "component-class", "required-capability", "volume-class", "volume-overlay"]}
EXTRAS = {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "grafanaDashboard", "networkPolicy")}


class Refused(Exception):
    pass


def helm(*args, values=None, kubeconfig=os.devnull):
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [tool_path("helm"), *map(str, args), *(["--values", "-"] if values else [])],
            input=yaml.safe_dump(values),
            env={"HOME": home, "KUBECONFIG": str(kubeconfig)},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise Refused(done.stderr + done.stdout)
    return done.stdout


def render(values=None, *args, release="trimtab", namespace="ops", chart=CHART):
    values = ALL_FIVE | (values or {}) if chart == CHART else values
    text = helm("template", release, chart, "--namespace", namespace, *args, values=values)
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def of_kind(documents, *kinds):
    return [document for document in documents if document["kind"] in kinds]


def container(deployment):
    (only,) = deployment["spec"]["template"]["spec"]["containers"]
    return only


def flag(deployment, name):
    """Every value that the Deployment gives to an option."""
    return [arg.partition("=")[2] for arg in container(deployment)["args"] if arg.startswith(f"--{name}=")]


def granted(documents):
    """All that is bound to the release's account."""
    account = [{"kind": "ServiceAccount", "name": "trimtab", "namespace": "ops"}]
    bound = {
        (binding["roleRef"]["kind"], binding["metadata"].get("namespace"), binding["roleRef"]["name"])
        for binding in of_kind(documents, "ClusterRoleBinding", "RoleBinding")
        if binding["subjects"] == account
    }
    return {
        (role["metadata"].get("namespace"), group, resource, name, verb)
        for role in of_kind(documents, "ClusterRole", "Role")
        if (role["kind"], role["metadata"].get("namespace"), role["metadata"]["name"]) in bound
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [None])
        for verb in rule["verbs"]
    }


class Release:
    def __init__(self, plane, namespace, chart=CHART, name="trimtab"):
        self.kubeconfig, self.namespace, self.chart, self.name = plane.kubeconfig, namespace, chart, name

    def helm(self, verb, *args, values=None):
        return helm(*verb.split(), self.name, *args, "-n", self.namespace, values=values, kubeconfig=self.kubeconfig)

    def install(self, values=None, *args):
        """Or upgrade. Returns what the release then holds."""
        values = ALL_FIVE | (values or {}) if self.chart == CHART else values
        self.notes = self.helm("upgrade --install", self.chart, "--create-namespace", *args, values=values)
        return self.manifest()

    def manifest(self):
        return [document for document in yaml.load_all(self.helm("get manifest"), yaml.CSafeLoader) if document]


async def service_account_token(client, namespace, name):
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
    return json.loads(await client.request("POST", path, b'{"spec": {}}'))["status"]["token"]


def as_pod(deployment, documents, server, token, folder: Path, secrets=None, flags=()):
    """The Deployment's own arguments, with what a kubelet would mount and set. `server` is a plane or a proxy."""
    (folder / "token").write_text(token)
    (folder / "ca.crt").write_text(server.ca_file.read_text())
    (folder / "namespace").write_text(deployment["metadata"]["namespace"])
    subcommand, *args = container(deployment)["args"]
    assert (container(deployment)["command"], subcommand) == (["trimtab"], "run")
    volumes = {volume["name"]: volume for volume in deployment["spec"]["template"]["spec"]["volumes"]}
    maps = {document["metadata"]["name"]: document["data"] for document in of_kind(documents, "ConfigMap")}
    for mount in container(deployment)["volumeMounts"]:
        if source := volumes[mount["name"]].get("configMap"):
            for name, content in maps[source["name"]].items():
                (folder / name).write_text(content)
            args = [arg.replace(mount["mountPath"], str(folder)) for arg in args]
    url = URL(server.url)
    environment = {
        "KUBECONFIG": "",
        "HOME": str(folder),
        "KUBERNETES_SERVICE_HOST": url.host,
        "KUBERNETES_SERVICE_PORT": str(url.port),
        "TRIMTAB_SERVICE_ACCOUNT_DIR": str(folder),
    }
    for entry in container(deployment).get("env", ()):
        reference = entry["valueFrom"]["secretKeyRef"]
        environment[entry["name"]] = secrets[reference["name"]][reference["key"]]
    return Running(
        *(arg for arg in args if "-bind-address=" not in arg), *flags, env=environment
    )  # it binds to loopback
