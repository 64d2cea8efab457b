# The dashboard, three panels to a row. The chart puts the release's label matchers for `$ours`.
panels:
  - title: Leaders
    expr: sum by (name) (leader_election_master_status{$ours})
    legend: "{{name}}"
    unit: none
  - title: Ready
    expr: trimtab_ready{$ours}
    legend: "{{pod}}"
    unit: none
  - title: Waiting for a CRD
    expr: max by (controller) (trimtab_controller_waiting{$ours})
    legend: "{{controller}}"
    unit: none
  - title: Reconciles
    expr: sum by (controller, result) (rate(controller_runtime_reconcile_total{$ours}[$__rate_interval]))
    legend: "{{controller}} {{result}}"
    unit: ops
  - title: Failing objects
    expr: sum by (controller) (trimtab_failing_objects{$ours})
    legend: "{{controller}}"
    unit: none
  - title: Blocked objects
    expr: sum by (controller, reason) (trimtab_blocked_objects{$ours})
    legend: "{{controller}} {{reason}}"
    unit: none
  - title: Reconcile time, 99th percentile
    expr: >-
      histogram_quantile(0.99,
      sum by (controller, le) (rate(controller_runtime_reconcile_time_seconds_bucket{$ours}[$__rate_interval])))
    legend: "{{controller}}"
    unit: s
  - title: Queue depth, without standbys
    expr: sum by (controller) (workqueue_depth{$ours} unless on (instance) leader_election_master_status{$ours} == 0)
    legend: "{{controller}}"
    unit: none
  - title: Busy workers
    expr: sum by (controller) (controller_runtime_active_workers{$ours})
    legend: "{{controller}}"
    unit: none
  - title: Watch silence
    expr: max by (watch) (time() - trimtab_watch_last_heard_timestamp_seconds{$ours})
    legend: "{{watch}}"
    unit: s
  - title: Watch errors
    expr: sum by (watch) (rate(trimtab_watch_errors_total{$ours}[$__rate_interval]))
    legend: "{{watch}}"
    unit: ops
  - title: API requests
    expr: sum by (method, code) (rate(rest_client_requests_total{$ours}[$__rate_interval]))
    legend: "{{method}} {{code}}"
    unit: reqps
  - title: Cache size, in the largest Pod
    expr: max by (watch) (trimtab_cache_bytes{$ours})
    legend: "{{watch}}"
    unit: bytes
  - title: Memory
    expr: process_resident_memory_bytes{$ours}
    legend: "{{pod}}"
    unit: bytes
  - title: CPU, of the one core that a process can use
    expr: rate(process_cpu_seconds_total{$ours}[$__rate_interval])
    legend: "{{pod}}"
    unit: percentunit
