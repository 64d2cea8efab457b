image: {repository: registry.example.com/trimtab, tag: pinned, pullPolicy: Always}
imagePullSecrets: [{name: registry}]
reconcilers: [app-chart, component-class, required-capability, volume-class, volume-overlay, widget]
settings:
  app-chart: {chartNamespace: charts, indexTTL: 2m}
  widget: {colour: blue}
namespaces: [team-a, team-b]
shards: [a, b]
shardLabel: example.com/shard
shardable: [widget]
rbac:
  create: true
  clusterRules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
  namespaceRules:
    team-a: [{apiGroups: [example.com], resources: [widgets], verbs: [get, list, watch, patch]}]
serviceAccount: {create: true, name: runner, annotations: {example.com/role: operator}}
crds: {install: true}
replicaCount: 3
leaderElection: {leaseDuration: 30s, renewDeadline: 20s, retryPeriod: 4s}
logLevel: debug
extraArgs: [--watch-timeout=20s]
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy.example.com"}]
extraVolumes: [{name: certs, secret: {secretName: certs}}]
extraVolumeMounts: [{name: certs, mountPath: /etc/certs}]
resources: {requests: {cpu: 200m, memory: 256Mi}, limits: {memory: 1Gi}}
podSecurityContext: {runAsNonRoot: true, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
podAnnotations: {example.com/note: kept}
podLabels: {team: platform}
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
priorityClassName: system-cluster-critical
fullnameOverride: operator
podDisruptionBudget: {enabled: true}
serviceMonitor: {enabled: true, labels: {release: prometheus}, interval: 10s}
prometheusRule: {enabled: true, labels: {release: prometheus}}
grafanaDashboard: {enabled: true, labels: {grafana_dashboard: "1", folder: operators}}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {name: monitoring}}}]
  egress: [{ports: [{port: 443}]}]
