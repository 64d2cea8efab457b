trimtab.controller:Blocked: {positional: [reason, message], keywords: [retry_after, emit_event], required: [reason, message]}
trimtab.controller:Blocked.emit_event:
trimtab.controller:Blocked.message:
trimtab.controller:Blocked.reason:
trimtab.controller:Blocked.retry_after:
trimtab.controller:CacheUnavailable:
trimtab.controller:CacheUnavailable.syncing:
trimtab.controller:Cluster:
trimtab.controller:Cluster.api:
trimtab.controller:Cluster.apply: {positional: [obj], keywords: [owner, adopt], required: [obj]}
trimtab.controller:Cluster.create: {positional: [obj], keywords: [owner], required: [obj]}
trimtab.controller:Cluster.delete: {positional: [obj], keywords: [propagation], required: [obj]}
trimtab.controller:Cluster.find: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.controller:Cluster.get: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.controller:Cluster.list: {positional: [model], keywords: [namespace, labels, index, owned, skip_invalid], required: [model]}
trimtab.controller:Cluster.update: {positional: [obj], keywords: [dry_run], required: [obj]}
trimtab.controller:Context:
trimtab.controller:Context.api:
trimtab.controller:Context.apply: {positional: [obj], keywords: [owner, adopt], required: [obj]}
trimtab.controller:Context.cluster: {positional: [kubeconfig], keywords: [context], required: [kubeconfig]}
trimtab.controller:Context.create: {positional: [obj], keywords: [owner], required: [obj]}
trimtab.controller:Context.delete: {positional: [obj], keywords: [propagation], required: [obj]}
trimtab.controller:Context.event: {positional: [reason, message], keywords: [type, 'on'], required: [reason, message]}
trimtab.controller:Context.find: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.controller:Context.get: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.controller:Context.list: {positional: [model], keywords: [namespace, labels, index, owned, skip_invalid], required: [model]}
trimtab.controller:Context.log:
trimtab.controller:Context.memo:
trimtab.controller:Context.now: {}
trimtab.controller:Context.save_status: {positional: [obj], keywords: [obj]}
trimtab.controller:Context.update: {positional: [obj], keywords: [dry_run], required: [obj]}
trimtab.controller:Grant: {positional: [kind, verbs], keywords: [subresource, namespace], required: [kind, verbs]}
trimtab.controller:Grant.kind:
trimtab.controller:Grant.namespace:
trimtab.controller:Grant.subresource:
trimtab.controller:Grant.verbs:
trimtab.controller:LeaderElection: {keywords: [id, namespace, lease_duration, renew_deadline, retry_period], required: [id]}
trimtab.controller:LeaderElection.id:
trimtab.controller:LeaderElection.lease_duration:
trimtab.controller:LeaderElection.namespace:
trimtab.controller:LeaderElection.renew_deadline:
trimtab.controller:LeaderElection.retry_period:
trimtab.controller:LeadershipLost:
trimtab.controller:Manager: {positional: [reconcilers], keywords: [kubeconfig, context, namespaces, selector, leader_election, dry_run, watch_timeout, shutdown_timeout], required: [reconcilers]}
trimtab.controller:Manager.client:
trimtab.controller:Manager.metrics: {}
trimtab.controller:Manager.readiness_problems: {}
trimtab.controller:Manager.run: {}
trimtab.controller:Manager.stop: {}
trimtab.controller:Reconciler:
trimtab.controller:Reconciler.concurrency:
trimtab.controller:Reconciler.emits_events:
trimtab.controller:Reconciler.enqueue: {positional: [key], required: [key]}
trimtab.controller:Reconciler.finalize: {positional: [obj, ctx], required: [obj, ctx]}
trimtab.controller:Reconciler.finalized: {positional: [obj, ctx], required: [obj, ctx]}
trimtab.controller:Reconciler.finalizer:
trimtab.controller:Reconciler.ignores: {positional: [obj], required: [obj]}
trimtab.controller:Reconciler.invalid: {positional: [obj, error, ctx], required: [obj, error, ctx]}
trimtab.controller:Reconciler.lifespan: {}
trimtab.controller:Reconciler.name:
trimtab.controller:Reconciler.obsolete_finalizers:
trimtab.controller:Reconciler.reads:
trimtab.controller:Reconciler.reconcile: {positional: [obj, ctx], required: [obj, ctx]}
trimtab.controller:Reconciler.remote_kinds:
trimtab.controller:Reconciler.selector:
trimtab.controller:Reconciler.settings:
trimtab.controller:Reconciler.timeout:
trimtab.controller:Reconciler.watch:
trimtab.controller:Reconciler.writes:
trimtab.controller:Requeue: {keywords: [after]}
trimtab.controller:Requeue.after:
trimtab.controller:Watch: {positional: [kind], keywords: [selector, namespace, metadata_only, lazy, managed_fields, indexes, versions, optional, prerequisite, verbs], required: [kind]}
trimtab.controller:Watch.indexes:
trimtab.controller:Watch.kind:
trimtab.controller:Watch.lazy:
trimtab.controller:Watch.managed_fields:
trimtab.controller:Watch.metadata_only:
trimtab.controller:Watch.namespace:
trimtab.controller:Watch.optional:
trimtab.controller:Watch.prerequisite:
trimtab.controller:Watch.selector:
trimtab.controller:Watch.verbs:
trimtab.controller:Watch.versions:
trimtab.controller.testing:ControlPlane: {keywords: [garbage_collector, audit, apiserver_args]}
trimtab.controller.testing:ControlPlane.audit_log:
trimtab.controller.testing:ControlPlane.ca_file:
trimtab.controller.testing:ControlPlane.directory:
trimtab.controller.testing:ControlPlane.kubeconfig:
trimtab.controller.testing:ControlPlane.restore: {positional: [snapshot], required: [snapshot]}
trimtab.controller.testing:ControlPlane.snapshot: {}
trimtab.controller.testing:ControlPlane.start_apiserver: {}
trimtab.controller.testing:ControlPlane.start_garbage_collector: {}
trimtab.controller.testing:ControlPlane.stop_apiserver: {}
trimtab.controller.testing:ControlPlane.token:
trimtab.controller.testing:ControlPlane.url:
trimtab.controller.testing:ControlPlane.write_kubeconfig: {positional: [path], keywords: [token], required: [path, token]}
trimtab.controller.testing:Environment: {positional: [kubeconfig], required: [kubeconfig]}
trimtab.controller.testing:Environment.apply: {}
trimtab.controller.testing:Environment.client:
trimtab.controller.testing:Environment.events: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.controller.testing:Environment.install_crds: {}
trimtab.controller.testing:Environment.kill: {positional: [manager], required: [manager]}
trimtab.controller.testing:Environment.kubeconfig:
trimtab.controller.testing:Environment.namespace:
trimtab.controller.testing:Environment.settle: {keywords: [timeout]}
trimtab.controller.testing:Environment.start: {keywords: [install_crds]}
trimtab.controller.testing:Environment.stop: {positional: [manager], required: [manager]}
trimtab.controller.testing:Environment.wait_for: {positional: [model, name, condition], keywords: [condition, namespace, timeout], required: [model, name]}
trimtab.controller.testing:Environment.wait_until: {positional: [condition], keywords: [timeout], required: [condition]}
trimtab.controller.testing:Environment.wait_until_gone: {positional: [model, name], keywords: [namespace, timeout], required: [model, name]}
trimtab.controller.testing:FaultProxy: {positional: [plane], keywords: [plane, url, ca_file, token]}
trimtab.controller.testing:FaultProxy.ca_file:
trimtab.controller.testing:FaultProxy.clear: {}
trimtab.controller.testing:FaultProxy.cut: {}
trimtab.controller.testing:FaultProxy.cut_mid_event: {keywords: [times, after]}
trimtab.controller.testing:FaultProxy.delay_events: {positional: [seconds], keywords: [times, after], required: [seconds]}
trimtab.controller.testing:FaultProxy.freeze: {}
trimtab.controller.testing:FaultProxy.hang: {keywords: [times, after]}
trimtab.controller.testing:FaultProxy.hold_events: {keywords: [times, after]}
trimtab.controller.testing:FaultProxy.inject_event: {positional: [event], keywords: [times, after], required: [event]}
trimtab.controller.testing:FaultProxy.intercept: {positional: [callback], keywords: [when, abort, times, after], required: [callback]}
trimtab.controller.testing:FaultProxy.kubeconfig:
trimtab.controller.testing:FaultProxy.lose_response: {keywords: [times, after]}
trimtab.controller.testing:FaultProxy.requests:
trimtab.controller.testing:FaultProxy.respond: {positional: [status], keywords: [body, headers, reason, times, after], required: [status]}
trimtab.controller.testing:FaultProxy.token:
trimtab.controller.testing:FaultProxy.url:
trimtab.controller.testing:FaultProxy.write_kubeconfig: {positional: [path], keywords: [token], required: [path]}
trimtab.controller.testing:FaultProxy.writes:
trimtab.controller.testing:check_convergence: {positional: [control_plane, reconcilers, steps], keywords: [ignore, timeout], required: [control_plane, reconcilers, steps]}
trimtab.kubeapi:ALL_NAMESPACES:
trimtab.kubeapi:AlreadyExists:
trimtab.kubeapi:AlreadyExists.causes:
trimtab.kubeapi:AlreadyExists.code:
trimtab.kubeapi:AlreadyExists.message:
trimtab.kubeapi:AlreadyExists.reason:
trimtab.kubeapi:ApiError:
trimtab.kubeapi:ApiError.causes:
trimtab.kubeapi:ApiError.code:
trimtab.kubeapi:ApiError.message:
trimtab.kubeapi:ApiError.reason:
trimtab.kubeapi:Client:
trimtab.kubeapi:Client.apply: {positional: [obj], keywords: [status, dry_run], required: [obj]}
trimtab.kubeapi:Client.create: {positional: [obj], keywords: [dry_run], required: [obj]}
trimtab.kubeapi:Client.delete: {positional: [obj], keywords: [propagation, dry_run], required: [obj]}
trimtab.kubeapi:Client.from_kubeconfig: {positional: [path], keywords: [path, context, namespace, field_manager]}
trimtab.kubeapi:Client.get: {positional: [model, name], keywords: [namespace], required: [model, name]}
trimtab.kubeapi:Client.list: {positional: [model], keywords: [namespace, labels, fields], required: [model]}
trimtab.kubeapi:Client.namespace:
trimtab.kubeapi:Client.patch: {positional: [obj, patch], keywords: [type, status, dry_run], required: [obj, patch]}
trimtab.kubeapi:Client.request: {positional: [method, path, body], keywords: [body, content_type], required: [method, path]}
trimtab.kubeapi:Client.subresource: {positional: [obj, name], keywords: [method, body], required: [obj, name]}
trimtab.kubeapi:Client.update: {positional: [obj], keywords: [dry_run], required: [obj]}
trimtab.kubeapi:Client.update_status: {positional: [obj], required: [obj]}
trimtab.kubeapi:Column: {positional: [name, json_path, type], keywords: [type], required: [name, json_path]}
trimtab.kubeapi:Column.name:
trimtab.kubeapi:Column.type:
trimtab.kubeapi:Condition:
trimtab.kubeapi:Condition.last_transition_time:
trimtab.kubeapi:Condition.message:
trimtab.kubeapi:Condition.observed_generation:
trimtab.kubeapi:Condition.reason:
trimtab.kubeapi:Condition.replace: {}
trimtab.kubeapi:Condition.status:
trimtab.kubeapi:Condition.type:
trimtab.kubeapi:ConfigError:
trimtab.kubeapi:Conflict:
trimtab.kubeapi:Conflict.causes:
trimtab.kubeapi:Conflict.code:
trimtab.kubeapi:Conflict.message:
trimtab.kubeapi:Conflict.reason:
trimtab.kubeapi:DecodeError:
trimtab.kubeapi:Forbidden:
trimtab.kubeapi:Forbidden.causes:
trimtab.kubeapi:Forbidden.code:
trimtab.kubeapi:Forbidden.message:
trimtab.kubeapi:Forbidden.reason:
trimtab.kubeapi:Invalid:
trimtab.kubeapi:Invalid.causes:
trimtab.kubeapi:Invalid.code:
trimtab.kubeapi:Invalid.message:
trimtab.kubeapi:Invalid.reason:
trimtab.kubeapi:Key: {positional: [namespace, name], required: [namespace, name]}
trimtab.kubeapi:Key.name:
trimtab.kubeapi:Key.namespace:
trimtab.kubeapi:KindNotServed:
trimtab.kubeapi:LabelSelector:
trimtab.kubeapi:LabelSelector.match_expressions:
trimtab.kubeapi:LabelSelector.match_labels:
trimtab.kubeapi:LabelSelector.replace: {}
trimtab.kubeapi:LabelSelectorRequirement:
trimtab.kubeapi:LabelSelectorRequirement.key:
trimtab.kubeapi:LabelSelectorRequirement.operator:
trimtab.kubeapi:LabelSelectorRequirement.replace: {}
trimtab.kubeapi:LabelSelectorRequirement.values:
trimtab.kubeapi:Model:
trimtab.kubeapi:Model.replace: {}
trimtab.kubeapi:NotFound:
trimtab.kubeapi:NotFound.causes:
trimtab.kubeapi:NotFound.code:
trimtab.kubeapi:NotFound.message:
trimtab.kubeapi:NotFound.reason:
trimtab.kubeapi:ObjectMeta: {keywords: [name, namespace, generation, labels, managed_fields]}
trimtab.kubeapi:ObjectMeta.annotations:
trimtab.kubeapi:ObjectMeta.creation_timestamp:
trimtab.kubeapi:ObjectMeta.deletion_timestamp:
trimtab.kubeapi:ObjectMeta.finalizers:
trimtab.kubeapi:ObjectMeta.generate_name:
trimtab.kubeapi:ObjectMeta.generation:
trimtab.kubeapi:ObjectMeta.labels:
trimtab.kubeapi:ObjectMeta.managed_fields:
trimtab.kubeapi:ObjectMeta.name:
trimtab.kubeapi:ObjectMeta.namespace:
trimtab.kubeapi:ObjectMeta.owner_references:
trimtab.kubeapi:ObjectMeta.replace: {}
trimtab.kubeapi:ObjectMeta.resource_version:
trimtab.kubeapi:ObjectMeta.uid:
trimtab.kubeapi:OwnerReference:
trimtab.kubeapi:OwnerReference.api_version:
trimtab.kubeapi:OwnerReference.block_owner_deletion:
trimtab.kubeapi:OwnerReference.controller:
trimtab.kubeapi:OwnerReference.kind:
trimtab.kubeapi:OwnerReference.name:
trimtab.kubeapi:OwnerReference.replace: {}
trimtab.kubeapi:OwnerReference.uid:
trimtab.kubeapi:Quantity: {}
trimtab.kubeapi:Quantity.value:
trimtab.kubeapi:QuantityError:
trimtab.kubeapi:Resource:
trimtab.kubeapi:Resource.metadata:
trimtab.kubeapi:Resource.replace: {}
trimtab.kubeapi:Selector:
trimtab.kubeapi:Selector.matches: {positional: [labels], required: [labels]}
trimtab.kubeapi:Selector.of: {positional: [source], required: [source]}
trimtab.kubeapi:SelectorError:
trimtab.kubeapi:Unreachable:
trimtab.kubeapi:Unstructured:
trimtab.kubeapi:YamlError:
trimtab.kubeapi:YamlError.line:
trimtab.kubeapi:field: {keywords: [default, default_factory, name]}
trimtab.kubeapi:find_condition: {positional: [conditions, type], required: [conditions, type]}
trimtab.kubeapi:from_dict: {positional: [content, cls], required: [content, cls]}
trimtab.kubeapi:remove_condition: {positional: [conditions, type], required: [conditions, type]}
trimtab.kubeapi:resource: {positional: [api_version], keywords: [kind, plural, scope, external, columns, short_names], required: [api_version]}
trimtab.kubeapi:set_condition: {positional: [conditions, type, status], keywords: [reason, message, observed_generation, now], required: [conditions, type, status, reason]}
trimtab.kubeapi:to_dict: {positional: [obj], required: [obj]}
trimtab.kubeapi:yaml_events: {positional: [data], keywords: [max_bytes, max_depth, max_expanded], required: [data]}
trimtab.reconcilers.app_chart:AppChartReconciler:
trimtab.reconcilers.app_chart:Settings:
trimtab.reconcilers.app_chart:Settings.app_selector:
trimtab.reconcilers.app_chart:Settings.catalog_namespaces:
trimtab.reconcilers.app_chart:Settings.chart_namespace:
trimtab.reconcilers.app_chart:Settings.dependency_wait_timeout:
trimtab.reconcilers.app_chart:Settings.index_hosts:
trimtab.reconcilers.app_chart:Settings.index_size_limit:
trimtab.reconcilers.app_chart:Settings.index_timeout:
trimtab.reconcilers.app_chart:Settings.index_ttl:
trimtab.reconcilers.app_chart:Settings.replace: {}
trimtab.reconcilers.app_chart:Settings.repository_switch_interval:
trimtab.reconcilers.app_chart:Settings.selector:
trimtab.reconcilers.app_chart:Settings.shared_namespaces:
trimtab.reconcilers.app_chart:Settings.trusted_namespaces:
trimtab.reconcilers.app_chart:Settings.workload_cluster_id:
trimtab.reconcilers.component_class:ComponentClassReconciler:
trimtab.reconcilers.required_capability:RequiredCapabilityReconciler:
trimtab.reconcilers.volume_class:VolumeClassReconciler:
trimtab.reconcilers.volume_overlay:ContainerNotFound:
trimtab.reconcilers.volume_overlay:ContainerNotFound.container:
trimtab.reconcilers.volume_overlay:DaemonSetReconciler:
trimtab.reconcilers.volume_overlay:DeploymentReconciler:
trimtab.reconcilers.volume_overlay:MergeFunction:
trimtab.reconcilers.volume_overlay:StatefulSetReconciler:
trimtab.reconcilers.volume_overlay:TargetReconciler:
trimtab.reconcilers.volume_overlay:VolumeConflict:
trimtab.reconcilers.volume_overlay:VolumeConflict.container:
trimtab.reconcilers.volume_overlay:VolumeError:
trimtab.reconcilers.volume_overlay:VolumeError.container:
trimtab.reconcilers.volume_overlay:VolumeManager: {positional: [template], required: [template]}
trimtab.reconcilers.volume_overlay:VolumeManager.add_mount: {positional: [mount, merge], keywords: [merge, containers], required: [mount]}
trimtab.reconcilers.volume_overlay:VolumeManager.add_volume: {positional: [volume, merge], keywords: [merge], required: [volume]}
trimtab.reconcilers.volume_overlay:VolumeOverlay:
trimtab.reconcilers.volume_overlay:VolumeOverlay.metadata:
trimtab.reconcilers.volume_overlay:VolumeOverlay.replace: {}
trimtab.reconcilers.volume_overlay:VolumeOverlay.spec:
trimtab.reconcilers.volume_overlay:VolumeOverlay.status:
trimtab.reconcilers.volume_overlay:error_on_conflict: {positional: [current, new], required: [current, new]}
trimtab.reconcilers.volume_overlay:ignore_new: {positional: [current, new], required: [current, new]}
trimtab.reconcilers.volume_overlay:merge_config_map_items: {positional: [current, new], required: [current, new]}
trimtab.reconcilers.volume_overlay:override: {positional: [current, new], required: [current, new]}
trimtab.controller.testing.assets:tool_path: {positional: [name], required: [name]}
