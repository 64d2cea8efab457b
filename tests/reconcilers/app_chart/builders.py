"""Objects and a counting reconciler for the app-chart tests."""

import base64
import json
from collections import Counter
from datetime import UTC, datetime

from trimtab.kubeapi import ObjectMeta, from_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.kubeapi.documents import load_documents
from trimtab.reconcilers.app_chart import AppChartReconciler, Settings
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart

AO, CO = "app-operator.giantswarm.io/", "chart-operator.giantswarm.io/"
MANAGED = {"giantswarm.io/managed-by": "app-operator"}
OCI = "oci://registry.example.com/charts"
NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)


def app(name="web", home="team", *, annotations=None, labels=None, chart="web", **spec):
    defaults = {"catalog": "shelf", "name": chart, "namespace": home, "version": "1.0.0"}
    metadata = {"name": name, "namespace": home, "annotations": annotations, "labels": labels}
    return from_dict({"metadata": metadata, "spec": {**defaults, "kubeConfig": {"inCluster": True}, **spec}}, App)


def catalog(*urls, name="shelf", home="team", internal=False, **spec):
    labels = {"application.giantswarm.io/catalog-visibility": "internal"} if internal else {}
    metadata = {"name": name, "namespace": home, "labels": labels}
    return from_dict({"metadata": metadata, "spec": {"repositories": [{"URL": url} for url in urls], **spec}}, Catalog)


def chart(*, annotations=None, labels=None, ours=(), release="", **spec):
    """`ours` lists the labels and annotations that the server has on record for the reconciler."""
    fields = {f"f:{key}": {} for key in ours}
    record = {"manager": "app-chart", "fieldsV1": {"f:metadata": {"f:labels": fields, "f:annotations": fields}}}
    metadata = {"name": "web", "namespace": "giantswarm", "annotations": annotations, "labels": labels}
    document = {"metadata": {**metadata, "managedFields": [record]}, "spec": spec}
    return from_dict({**document, "status": {"release": {"status": release}}}, Chart)


def config_map(name, text, namespace=""):
    return ConfigMap(metadata=ObjectMeta(name=name, namespace=namespace), data={"values": text})


def secret(name, text, namespace=""):
    return Secret(metadata=ObjectMeta(name=name, namespace=namespace), data={"values": text.encode()})


def ref(name, namespace="team"):
    return {"name": name, "namespace": namespace}


def kubeconfig_of(server):
    """With its certificate inline."""
    (config,) = load_documents(server.kubeconfig.read_bytes(), "kubeconfig")
    cluster = config["clusters"][0]["cluster"]
    if path := cluster.pop("certificate-authority", None):
        with open(path, "rb") as file:
            cluster["certificate-authority-data"] = base64.b64encode(file.read()).decode()
    return config


def access(config, key="kubeConfig", name="access"):
    return Secret(metadata=ObjectMeta(name=name), data={key: json.dumps(config).encode()})


def elsewhere(site, name="access", **more):
    return {"kubeConfig": {"inCluster": False, "secret": site.ref(name), **more}, "namespace": "kube-system"}


class Counting(AppChartReconciler):
    def __init__(self, settings):
        super().__init__(settings)
        self.runs = Counter()

    async def reconcile(self, app, ctx):
        self.runs[app.metadata.name] += 1
        return await super().reconcile(app, ctx)


class Site:
    """`home` has the Apps and an OCI Catalog, `charts` is the chart namespace, and `other` is another tenant's."""

    def __init__(self, kube):
        self.kube = kube
        self.home, self.charts, self.other = kube.namespace, f"{kube.namespace}-charts", f"{kube.namespace}-other"

    async def start(self, proxy=None, **settings):
        settings.setdefault("index_hosts", ["127.0.0.1"])
        self.reconciler = Counting(Settings(chart_namespace=self.charts, catalog_namespaces=[self.home], **settings))
        options = {"kubeconfig": proxy.kubeconfig} if proxy else {}
        namespaces = [self.home, self.charts, self.other]
        self.manager = await self.kube.start(self.reconciler, namespaces=namespaces, install_crds=False, **options)
        await self.kube.settle()

    async def add_app(self, name="web", home=None, **options):
        return await self.kube.client.create(app(name, home or self.home, **options))

    async def add_catalog(self, name, *urls, **options):
        return await self.kube.client.create(catalog(*urls, name=name, home=self.home, **options))

    def ref(self, name):
        return ref(name, self.home)

    async def chart(self, name="web", condition=lambda chart: True):
        return await self.kube.wait_for(Chart, name, condition, namespace=self.charts)

    async def values(self, model, name="web", condition=lambda obj: True):
        suffix = "-chart-secrets" if model is Secret else "-chart-values"
        return await self.kube.wait_for(model, name + suffix, condition, namespace=self.charts)

    async def outcome(self, status, name="web", home=None):
        """The message."""
        found = await self.kube.wait_for(App, name, lambda app: app.status.release.status == status, namespace=home)
        return found.status.release.reason

    async def report(self, name, release, version="1.0.0", **status):
        """As chart-operator does."""
        status = {"appVersion": "7", "version": version, "release": {"status": release}, **status}
        await self.kube.client.patch(await self.chart(name), {"status": status}, status=True)

    async def annotate(self, obj, annotations):
        await self.kube.client.patch(obj, {"metadata": {"annotations": annotations}})

    async def written(self, client=None):
        """The names of all that is in the chart namespace."""
        lists = [await (client or self.kube.client).list(m, namespace=self.charts) for m in (Chart, ConfigMap, Secret)]
        return [obj.metadata.name for objects in lists for obj in objects]
