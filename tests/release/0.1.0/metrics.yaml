controller_runtime_reconcile_total: {type: counter, labels: [controller, result]}
controller_runtime_reconcile_errors_total: {type: counter, labels: [controller]}
controller_runtime_terminal_reconcile_errors_total: {type: counter, labels: [controller]}
controller_runtime_reconcile_panics_total: {type: counter, labels: [controller]}
controller_runtime_reconcile_timeouts_total: {type: counter, labels: [controller]}
controller_runtime_reconcile_time_seconds: {type: histogram, labels: [controller]}
controller_runtime_max_concurrent_reconciles: {type: gauge, labels: [controller]}
controller_runtime_active_workers: {type: gauge, labels: [controller]}
workqueue_depth: {type: gauge, labels: [name, controller, priority]}
workqueue_adds_total: {type: counter, labels: [name, controller]}
workqueue_retries_total: {type: counter, labels: [name, controller]}
workqueue_queue_duration_seconds: {type: histogram, labels: [name, controller]}
workqueue_work_duration_seconds: {type: histogram, labels: [name, controller]}
workqueue_unfinished_work_seconds: {type: gauge, labels: [name, controller]}
workqueue_longest_running_processor_seconds: {type: gauge, labels: [name, controller]}
rest_client_requests_total: {type: counter, labels: [code, method, host]}
leader_election_master_status: {type: gauge, labels: [name]}
leader_election_slowpath_total: {type: counter, labels: [name]}
trimtab_ready: {type: gauge, labels: []}
trimtab_controller_waiting: {type: gauge, labels: [controller]}
trimtab_failing_objects: {type: gauge, labels: [controller]}
trimtab_blocked_objects: {type: gauge, labels: [controller, reason]}
trimtab_write_loops_total: {type: counter, labels: [controller, kind]}
trimtab_event_loop_blocked_seconds_total: {type: counter, labels: [controller]}
trimtab_events_dropped_total: {type: counter, labels: []}
trimtab_cache_objects: {type: gauge, labels: [kind, watch]}
trimtab_cache_bytes: {type: gauge, labels: [kind, watch]}
trimtab_cache_subscriptions: {type: gauge, labels: [kind, watch]}
trimtab_cache_synced: {type: gauge, labels: [kind, watch]}
trimtab_watch_healthy: {type: gauge, labels: [kind, watch]}
trimtab_watch_last_heard_timestamp_seconds: {type: gauge, labels: [kind, watch]}
trimtab_watch_errors_total: {type: counter, labels: [kind, watch]}
trimtab_watch_lists_total: {type: counter, labels: [kind, watch]}
