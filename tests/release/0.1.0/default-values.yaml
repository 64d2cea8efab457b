# Your own image needs `trimtab` on its PATH, a numeric USER, and its reconcilers installed as plug-ins.
image:
  repository: trimtab
  # By default, the chart's appVersion. To pin a digest: TAG@sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The plug-ins to run. Only these get permissions. For your own, also fill in `rbac`.
reconcilers:
  - app-chart
  - component-class
  - required-capability
  - volume-class
  - volume-overlay

# By reconciler, as in the file for `trimtab run --config`, with camel-case keys. They go into a ConfigMap.
#   app-chart: {chartNamespace: charts}
settings: {}

# Watch only these namespaces, with Roles in place of cluster-wide rules. By default, all.
namespaces: []

# Values of `shardLabel`. Each gets a Deployment, and one more takes all other objects.
shards: []
shardLabel: trimtab.dev/shard
# Those of your own reconcilers that are safe to shard. The chart knows which bundled ones are.
shardable: []

rbac:
  create: true
  # For your own reconcilers; `trimtab manifests rbac --chart-values` prints both.
  clusterRules: []
  # Lists of rules, by namespace.
  namespaceRules: {}

serviceAccount:
  create: true
  # By default, the release's full name.
  name: ""
  annotations: {}

crds:
  # The VolumeOverlay CRD, if volume-overlay runs and the cluster lacks it. Uninstalling leaves it.
  install: true

# Of each Deployment: one leader, and standbys.
replicaCount: 2

leaderElection:
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s

logLevel: info
# More options for `trimtab run`, each as --flag or --flag=value.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
fullnameOverride: ""

podDisruptionBudget:
  enabled: true

# These two need the Prometheus Operator's CRDs. `labels` are for its selectors.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # Peers that may reach the metrics port, which is the only one left open. By default, any.
  metricsFrom: []
  # If there are rules, all other egress is denied: allow the API server and DNS.
  egress: []
