# The chart puts the release's label matchers for `$ours`, and repeats a rule that has `$lease` for each Deployment.
rules:
  - alert: TrimtabNoLeader
    expr: absent(leader_election_master_status{$ours, name="$lease"} == 1)
    for: 5m
    labels: {severity: critical, lease: $lease}
    annotations:
      summary: A Deployment has no leader, so its objects are not reconciled.
      description: No scraped Pod holds the Lease $lease. Look at that Deployment's Pods and their logs.
  - alert: TrimtabWatchStale
    # A watch that opens and then stays silent counts as healthy between its errors.
    expr: >-
      trimtab_watch_healthy{$ours} == 0
      or increase(trimtab_watch_errors_total{$ours}[2m]) > 0
      or time() - trimtab_watch_last_heard_timestamp_seconds{$ours} > 120
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: A cache is not following the API server.
      description: The watch of {{ $labels.watch }} in {{ $labels.pod }} is failing or silent. Its log gives the cause.
  - alert: TrimtabReconcilesFailing
    # Not the error counter: that also counts blocked objects, which are their authors' to mend.
    expr: trimtab_failing_objects{$ours} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Reconciles keep failing.
      description: '{{ $labels.controller }} fails on {{ $value }} objects. Look for "Reconcile failed" in the log of {{ $labels.pod }}.'
  - alert: TrimtabNotReady
    expr: trimtab_ready{$ours} == 0 or up{$ours} == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A Pod is not ready, so it holds up rollouts and may be unable to take over.
      description: '{{ $labels.pod }} is not ready or cannot be scraped. Its /readyz gives the cause.'
  - alert: TrimtabQueueSlow
    # Not the depth: a standby's queue is always full.
    expr: >-
      rate(workqueue_queue_duration_seconds_sum{$ours}[5m])
      / rate(workqueue_queue_duration_seconds_count{$ours}[5m]) > 60
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Objects wait over a minute for a worker.
      description: '{{ $labels.controller }} in {{ $labels.pod }} cannot keep up. Give it more CPU, or add shards.'
  - alert: TrimtabEventLoopBlocked
    expr: rate(trimtab_event_loop_blocked_seconds_total{$ours}[5m]) > 0.05
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The event loop stands still for over 5% of the time.
      description: Look for "The event loop is blocked" in the log of {{ $labels.pod }}; without it, the Pod is short of CPU.
  - alert: TrimtabWriteLoop
    expr: rate(trimtab_write_loops_total{$ours}[5m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: An object is rewritten again and again.
      description: '{{ $labels.controller }} probably fights another controller over a {{ $labels.kind }}. Look for "Write loop" in the log of {{ $labels.pod }}.'
