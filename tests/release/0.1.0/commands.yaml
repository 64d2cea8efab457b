trimtab:
  --version:
trimtab run:
  --reconciler: TRIMTAB_RECONCILER
  --config: TRIMTAB_CONFIG
  --set: TRIMTAB_SET
  --kubeconfig: TRIMTAB_KUBECONFIG
  --context: TRIMTAB_CONTEXT
  --namespace: TRIMTAB_NAMESPACE
  -n: TRIMTAB_NAMESPACE
  --selector: TRIMTAB_SELECTOR
  -l: TRIMTAB_SELECTOR
  --dry-run: TRIMTAB_DRY_RUN
  --metrics-bind-address: TRIMTAB_METRICS_BIND_ADDRESS
  --health-probe-bind-address: TRIMTAB_HEALTH_PROBE_BIND_ADDRESS
  --why-bind-address: TRIMTAB_WHY_BIND_ADDRESS
  --leader-elect: TRIMTAB_LEADER_ELECT
  --leader-election-id: TRIMTAB_LEADER_ELECTION_ID
  --leader-election-namespace: TRIMTAB_LEADER_ELECTION_NAMESPACE
  --leader-election-lease-duration: TRIMTAB_LEADER_ELECTION_LEASE_DURATION
  --leader-election-renew-deadline: TRIMTAB_LEADER_ELECTION_RENEW_DEADLINE
  --leader-election-retry-period: TRIMTAB_LEADER_ELECTION_RETRY_PERIOD
  --watch-timeout: TRIMTAB_WATCH_TIMEOUT
  --shutdown-timeout: TRIMTAB_SHUTDOWN_TIMEOUT
  --log-level: TRIMTAB_LOG_LEVEL
  --log-format: TRIMTAB_LOG_FORMAT
trimtab dev:
  --reconciler: TRIMTAB_RECONCILER
  --config: TRIMTAB_CONFIG
  --set: TRIMTAB_SET
  --filename:
  -f:
  --once:
  --timeout:
  --why-bind-address: TRIMTAB_WHY_BIND_ADDRESS
  --log-level: TRIMTAB_LOG_LEVEL
trimtab why:
  --namespace:
  -n:
  --output:
  -o:
  --address: TRIMTAB_WHY_BIND_ADDRESS
trimtab new:
  --trimtab-source:
trimtab models:
  --from-cluster:
  --kind:
  --version:
  --kubeconfig:
  --context:
trimtab manifests: {}
trimtab manifests crds:
  --reconciler: TRIMTAB_RECONCILER
  --config: TRIMTAB_CONFIG
  --set: TRIMTAB_SET
  --stand-ins:
trimtab manifests rbac:
  --reconciler: TRIMTAB_RECONCILER
  --config: TRIMTAB_CONFIG
  --set: TRIMTAB_SET
  --namespace: TRIMTAB_NAMESPACE
  -n: TRIMTAB_NAMESPACE
  --name:
  --service-account:
  --leader-elect: TRIMTAB_LEADER_ELECT
  --leader-election-id: TRIMTAB_LEADER_ELECTION_ID
  --leader-election-namespace: TRIMTAB_LEADER_ELECTION_NAMESPACE
  --selector: TRIMTAB_SELECTOR
  -l: TRIMTAB_SELECTOR
  --chart-values:
trimtab envtest: {}
trimtab envtest path: {}
