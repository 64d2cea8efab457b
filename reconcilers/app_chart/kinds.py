"""The fields in use of Giant Swarm's and Flux's kinds. All have defaults: an unset field is the rules' business."""

from typing import Literal

from trimtab.kubeapi import Model, Resource, field, resource

_GIANT_SWARM = "application.giantswarm.io/v1alpha1"


class Reference(Model):
    name: str = ""
    namespace: str = ""


class Config(Model):
    config_map: Reference = field(default_factory=Reference)
    secret: Reference = field(default_factory=Reference)


class ExtraConfig(Reference):
    kind: Literal["configMap", "secret", ""] = "configMap"
    priority: int = 0


class KubeContext(Model):
    name: str = ""


class KubeConfig(Model):
    in_cluster: bool = False
    context: KubeContext = field(default_factory=KubeContext)
    secret: Reference = field(default_factory=Reference)


class NamespaceConfig(Model):
    annotations: dict[str, str] | None = None
    labels: dict[str, str] | None = None


class Action(Model):
    timeout: str | None = None


class Install(Action):
    skip_crds: bool | None = field(default=None, name="skipCRDs")


class AppSpec(Model):
    catalog: str = ""
    catalog_namespace: str = ""
    name: str = ""
    namespace: str = ""
    version: str = ""
    kube_config: KubeConfig = field(default_factory=KubeConfig)
    config: Config = field(default_factory=Config)
    user_config: Config = field(default_factory=Config)
    extra_configs: list[ExtraConfig] = []
    namespace_config: NamespaceConfig = field(default_factory=NamespaceConfig)
    install: Install = field(default_factory=Install)
    upgrade: Action = field(default_factory=Action)
    rollback: Action = field(default_factory=Action)
    uninstall: Action = field(default_factory=Action)


class Release(Model):
    status: str = ""
    reason: str | None = None
    last_deployed: str | None = None


class AppStatus(Model):
    app_version: str = ""
    version: str = ""
    release: Release = field(default_factory=Release)


@resource(_GIANT_SWARM, external=True)
class App(Resource):
    spec: AppSpec = field(default_factory=AppSpec)
    status: AppStatus = field(default_factory=AppStatus)


class RivalSpec(Model):
    namespace: str = ""
    namespace_config: NamespaceConfig = field(default_factory=NamespaceConfig)


@resource(_GIANT_SWARM, kind="App", external=True)
class Rival(Resource):
    """What another App wants of its target namespace. It has no status, so that a change there wakes no reader."""

    spec: RivalSpec = field(default_factory=RivalSpec)


class NeighbourSpec(Model):
    version: str = ""


@resource(_GIANT_SWARM, kind="App", external=True)
class Neighbour(Resource):
    """What one App needs to know of another that it depends on."""

    spec: NeighbourSpec = field(default_factory=NeighbourSpec)
    status: AppStatus = field(default_factory=AppStatus)


class Repository(Model):
    url: str = field(default="", name="URL")


class CatalogSpec(Model):
    config: Config = field(default_factory=Config)
    repositories: list[Repository] = []
    storage: Repository = field(default_factory=Repository)


@resource(_GIANT_SWARM, external=True)
class Catalog(Resource):
    spec: CatalogSpec = field(default_factory=CatalogSpec)


class ValuesReference(Reference):
    resource_version: str = ""


class ChartConfig(Model):
    config_map: ValuesReference | None = None
    secret: ValuesReference | None = None


class ChartSpec(Model):
    name: str = ""
    namespace: str = ""
    tarball_url: str = field(default="", name="tarballURL")
    version: str = ""
    config: ChartConfig | None = None
    namespace_config: NamespaceConfig | None = None
    install: Install | None = None
    upgrade: Action | None = None
    rollback: Action | None = None
    uninstall: Action | None = None


class ChartStatus(AppStatus):
    reason: str = ""


@resource(_GIANT_SWARM, external=True)
class Chart(Resource):
    spec: ChartSpec = field(default_factory=ChartSpec)
    status: ChartStatus = field(default_factory=ChartStatus)


class HelmSource(Model):
    kind: str = ""


class HelmChartSpec(Model):
    version: str = ""
    source_ref: HelmSource = field(default_factory=HelmSource)


class HelmChart(Model):
    spec: HelmChartSpec = field(default_factory=HelmChartSpec)


class HelmReleaseSpec(Model):
    chart: HelmChart = field(default_factory=HelmChart)


class HelmCondition(Model):
    type: str = ""
    status: str = ""


class Snapshot(Model):
    version: int = 0
    chart_version: str = ""
    status: str = ""


class HelmReleaseStatus(Model):
    observed_generation: int | None = None
    conditions: list[HelmCondition] = []
    history: list[Snapshot] = []
    last_applied_revision: str = ""


@resource("helm.toolkit.fluxcd.io/v2", external=True)
class HelmRelease(Resource):
    """Stands for `v2`, `v2beta2` and `v2beta1`."""

    api_version: str = ""
    spec: HelmReleaseSpec = field(default_factory=HelmReleaseSpec)
    status: HelmReleaseStatus = field(default_factory=HelmReleaseStatus)
