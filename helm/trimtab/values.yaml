# The image needs `trimtab` on its PATH, and the reconcilers installed.
image:
  repository: "trimtab"
  # By default, the chart's appVersion. To pin a digest: TAG@sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The plug-ins to run: at least one. Only these get permissions. For your own, also fill in `rbac`.
reconcilers: []
# The files or modules that `trimtab run` is given, as the image has them. By default, those that the chart was made from.
sources: []

# By reconciler, as in the file for `trimtab run --config`, with camel-case keys. They go into a ConfigMap, but for
# those that name a Secret in the release's namespace:
#   my-reconciler:
#     poolSize: 5
#     dsn: {secretKeyRef: {name: database, key: dsn}}
settings: {}

# Watch only these namespaces, with Roles in place of cluster-wide rules. By default, all.
namespaces: []

# Values of `shardLabel`. Each gets a Deployment, and one more takes all other objects.
shards: []
shardLabel: trimtab.dev/shard
# Those of your own reconcilers that are safe to shard. The chart knows which of Trimtab's are.
shardable: []

rbac:
  create: true
  # Rules beyond those that the chart knows of. `trimtab manifests rbac --chart-values` prints both for a plug-in.
  clusterRules: []
  # Lists of rules, by namespace.
  namespaceRules: {}

serviceAccount:
  create: true
  # By default, the release's full name.
  name: ""
  annotations: {}

crds:
  # The CRDs that the reconcilers define. Upgrades update them, and uninstalling leaves them.
  install: true
  # Also take those that someone else installed. The first time, pass --take-ownership and --force-conflicts to Helm.
  adopt: false

# If the operator has webhooks or conversions. By default, its Pods make and rotate their own certificates.
webhooks:
  certManager:
    enabled: false
    # By default, a self-signed Issuer of the release's own.
    issuerRef: {}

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
envFrom: []
extraVolumes: []
extraVolumeMounts: []
# Each as {name, containerPort, protocol}. The Service and the NetworkPolicy get them too.
extraPorts: []
extraContainers: []
# Objects to install with the release. One that is given as a string is a Helm template.
extraObjects: []

# The request holds about 20,000 reconciled objects of 1.5 KiB, and the limit 80,000 with its margin.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podSecurityContext:
  runAsNonRoot: true
  # Without both, containerd 1.6 gives the Pod group 0. Set both to null on OpenShift, which assigns its own.
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# By default, the chart's name, and RELEASE-NAME. The full name is also the Lease's, so choose both before you install.
nameOverride: ""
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
  # Peers that may reach the metrics port; by default, any. Only `extraPorts` and the webhooks' port stay open beside it.
  metricsFrom: []
  # If there are rules, all other egress is denied: allow the API server and DNS.
  egress: []
