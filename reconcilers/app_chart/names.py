"""The labels, annotations and finalizers that app-operator and chart-operator have made their protocol."""

APP_OPERATOR = "app-operator.giantswarm.io/"
CHART_OPERATOR = "chart-operator.giantswarm.io/"

APP_OPERATOR_VERSION = APP_OPERATOR + "version"
APP_PAUSED = APP_OPERATOR + "paused"
CORDON_REASON = APP_OPERATOR + "cordon-reason"
CORDON_UNTIL = APP_OPERATOR + "cordon-until"
DEPENDS_ON = APP_OPERATOR + "depends-on"
DEPENDS_ON_HELM_RELEASE = APP_OPERATOR + "depends-on-helmrelease"
PAUSE_REASON = APP_OPERATOR + "pause-reason"
PAUSE_TIME = APP_OPERATOR + "pause-ts"
REPOSITORY = APP_OPERATOR + "repository"
REPOSITORY_SWITCH_TIME = APP_OPERATOR + "repository-switch-ts"

APP_NAME = CHART_OPERATOR + "app-name"
APP_NAMESPACE = CHART_OPERATOR + "app-namespace"
CHART_OPERATOR_VERSION = CHART_OPERATOR + "version"
CHART_PAUSED = CHART_OPERATOR + "paused"
WEBHOOK_URL = CHART_OPERATOR + "webhook-url"

CATALOG_VISIBILITY = "application.giantswarm.io/catalog-visibility"
CLUSTER = "giantswarm.io/cluster"
MANAGED_BY = "giantswarm.io/managed-by"
MANAGED_BY_VALUE = "app-operator"
NOTES = "giantswarm.io/notes"

CLUSTERS = "trimtab.dev/app-chart-clusters"  # ours, on the App

FIELD_MANAGER = "app-chart"
FINALIZER = "operatorkit.giantswarm.io/app-operator-app"
OBSOLETE_FINALIZERS = ("operatorkit.giantswarm.io/app", "operatorkit.giantswarm.io/app-operator")
