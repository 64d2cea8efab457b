- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
  spec:
    podSelector:
      matchLabels: {app.kubernetes.io/name: trimtab, app.kubernetes.io/instance: blue}
    policyTypes: [Ingress, Egress]
    ingress:
    - ports:
      - {port: metrics, protocol: TCP}
      from:
      - namespaceSelector:
          matchLabels: {name: monitoring}
    egress:
    - ports:
      - {port: 443}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
    selector:
      matchLabels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: operator-shard-a
    namespace: ops
    labels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
    selector:
      matchLabels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: operator-shard-b
    namespace: ops
    labels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
    selector:
      matchLabels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: operator-unassigned
    namespace: ops
    labels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm,
      app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
    selector:
      matchLabels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: runner
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    annotations: {example.com/role: operator}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
  data: {settings.json: "{\n  \"app-chart\": {\n    \"chartNamespace\": \"charts\",\n    \"indexTTL\": \"2m\"\n  },\n  \"\
      widget\": {\n    \"colour\": \"blue\"\n  }\n}"}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
  rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [apps.kubeblocks.io]
    resources: [componentclassdefinitions]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps.kubeblocks.io]
    resources: [componentclassdefinitions/status]
    verbs: [patch]
  - apiGroups: [apps.kubeblocks.io]
    resources: [componentresourceconstraints]
    verbs: [get, list, watch]
  - apiGroups: [internal.admin.acorn.io]
    resources: [clustervolumeclassinstances]
    verbs: [get, list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: acorn-system
  rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, watch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: charts
  rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create, patch, delete]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, patch, delete]
  - apiGroups: [application.giantswarm.io]
    resources: [charts]
    verbs: [get, list, watch, create, patch, delete]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: default
  rules:
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: team-a
  rules:
  - apiGroups: [example.com]
    resources: [widgets]
    verbs: [get, list, watch, patch]
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [application.giantswarm.io]
    resources: [apps]
    verbs: [get, list, watch, patch]
  - apiGroups: [application.giantswarm.io]
    resources: [apps/status]
    verbs: [patch]
  - apiGroups: [application.giantswarm.io]
    resources: [catalogs]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [capabilities]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [components]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [components/status]
    verbs: [patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  - apiGroups: [internal.acorn.io]
    resources: [appinstances]
    verbs: [get, list, watch]
  - apiGroups: [internal.acorn.io]
    resources: [appinstances/status]
    verbs: [patch]
  - apiGroups: [internal.admin.acorn.io]
    resources: [projectvolumeclassinstances]
    verbs: [get, list, watch]
  - apiGroups: [trimtab.dev]
    resources: [volumeoverlays]
    verbs: [get, list, watch]
  - apiGroups: [trimtab.dev]
    resources: [volumeoverlays/status]
    verbs: [patch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: team-b
  rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [application.giantswarm.io]
    resources: [apps]
    verbs: [get, list, watch, patch]
  - apiGroups: [application.giantswarm.io]
    resources: [apps/status]
    verbs: [patch]
  - apiGroups: [application.giantswarm.io]
    resources: [catalogs]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [capabilities]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [components]
    verbs: [get, list, watch, patch]
  - apiGroups: [halkyon.io]
    resources: [components/status]
    verbs: [patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  - apiGroups: [internal.acorn.io]
    resources: [appinstances]
    verbs: [get, list, watch]
  - apiGroups: [internal.acorn.io]
    resources: [appinstances/status]
    verbs: [patch]
  - apiGroups: [internal.admin.acorn.io]
    resources: [projectvolumeclassinstances]
    verbs: [get, list, watch]
  - apiGroups: [trimtab.dev]
    resources: [volumeoverlays]
    verbs: [get, list, watch]
  - apiGroups: [trimtab.dev]
    resources: [volumeoverlays/status]
    verbs: [patch]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator-leader-election
    namespace: ops
  rules:
  - apiGroups: [coordination.k8s.io]
    resourceNames: [operator, operator-shard-a, operator-shard-b, operator-unassigned]
    resources: [leases]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: acorn-system
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: charts
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: default
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: team-a
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator.ops
    namespace: team-b
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator.ops}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
    name: operator-leader-election
    namespace: ops
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator-leader-election}
  subjects:
  - {kind: ServiceAccount, name: runner, namespace: ops}
- apiVersion: v1
  kind: Service
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0}
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector: {app.kubernetes.io/name: trimtab, app.kubernetes.io/instance: blue}
    ports:
    - {name: metrics, port: 8080, targetPort: metrics}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    replicas: 3
    selector:
      matchLabels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    template:
      metadata:
        labels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab, team: platform}
        annotations: {checksum/settings: 591aec175bc03589d8da9f51cc844101543eced02a0420a68dedf4d93212bbd9, example.com/note: kept}
      spec:
        serviceAccountName: runner
        automountServiceAccountToken: true
        enableServiceLinks: false
        terminationGracePeriodSeconds: 35
        securityContext:
          fsGroup: 2000
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
        - name: trimtab
          image: registry.example.com/trimtab:pinned
          imagePullPolicy: Always
          command: [trimtab]
          args: [run, --reconciler=required-capability, --reconciler=volume-overlay, --namespace=team-a, --namespace=team-b,
            --config=/etc/trimtab/settings.json, --leader-elect, --leader-election-id=operator, --leader-election-lease-duration=30s,
            --leader-election-renew-deadline=20s, --leader-election-retry-period=4s, '--metrics-bind-address=:8080', '--health-probe-bind-address=:8081',
            --log-level=debug, --watch-timeout=20s]
          env:
          - {name: HTTPS_PROXY, value: 'http://proxy.example.com'}
          ports:
          - {name: metrics, containerPort: 8080}
          - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits: {memory: 1Gi}
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - {name: tmp, mountPath: /tmp}
          - {name: settings, mountPath: /etc/trimtab, readOnly: true}
          - {mountPath: /etc/certs, name: certs}
        volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: settings
          configMap: {name: operator}
        - name: certs
          secret: {secretName: certs}
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: main, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
          matchLabelKeys: [pod-template-hash]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - {key: zone, operator: Exists}
        imagePullSecrets:
        - {name: registry}
        nodeSelector: {pool: system}
        priorityClassName: system-cluster-critical
        tolerations:
        - {key: system, operator: Exists}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: operator-shard-a
    namespace: ops
    labels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    replicas: 3
    selector:
      matchLabels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    template:
      metadata:
        labels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab,
          team: platform}
        annotations: {checksum/settings: 591aec175bc03589d8da9f51cc844101543eced02a0420a68dedf4d93212bbd9, example.com/note: kept}
      spec:
        serviceAccountName: runner
        automountServiceAccountToken: true
        enableServiceLinks: false
        terminationGracePeriodSeconds: 35
        securityContext:
          fsGroup: 2000
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
        - name: trimtab
          image: registry.example.com/trimtab:pinned
          imagePullPolicy: Always
          command: [trimtab]
          args: [run, --reconciler=app-chart, --reconciler=component-class, --reconciler=volume-class, --reconciler=widget,
            --namespace=team-a, --namespace=team-b, --selector=example.com/shard=a, --config=/etc/trimtab/settings.json, --leader-elect,
            --leader-election-id=operator-shard-a, --leader-election-lease-duration=30s, --leader-election-renew-deadline=20s,
            --leader-election-retry-period=4s, '--metrics-bind-address=:8080', '--health-probe-bind-address=:8081', --log-level=debug,
            --watch-timeout=20s]
          env:
          - {name: HTTPS_PROXY, value: 'http://proxy.example.com'}
          ports:
          - {name: metrics, containerPort: 8080}
          - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits: {memory: 1Gi}
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - {name: tmp, mountPath: /tmp}
          - {name: settings, mountPath: /etc/trimtab, readOnly: true}
          - {mountPath: /etc/certs, name: certs}
        volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: settings
          configMap: {name: operator}
        - name: certs
          secret: {secretName: certs}
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: shard-a, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
          matchLabelKeys: [pod-template-hash]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - {key: zone, operator: Exists}
        imagePullSecrets:
        - {name: registry}
        nodeSelector: {pool: system}
        priorityClassName: system-cluster-critical
        tolerations:
        - {key: system, operator: Exists}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: operator-shard-b
    namespace: ops
    labels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab,
      app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    replicas: 3
    selector:
      matchLabels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    template:
      metadata:
        labels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab,
          team: platform}
        annotations: {checksum/settings: 591aec175bc03589d8da9f51cc844101543eced02a0420a68dedf4d93212bbd9, example.com/note: kept}
      spec:
        serviceAccountName: runner
        automountServiceAccountToken: true
        enableServiceLinks: false
        terminationGracePeriodSeconds: 35
        securityContext:
          fsGroup: 2000
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
        - name: trimtab
          image: registry.example.com/trimtab:pinned
          imagePullPolicy: Always
          command: [trimtab]
          args: [run, --reconciler=app-chart, --reconciler=component-class, --reconciler=volume-class, --reconciler=widget,
            --namespace=team-a, --namespace=team-b, --selector=example.com/shard=b, --config=/etc/trimtab/settings.json, --leader-elect,
            --leader-election-id=operator-shard-b, --leader-election-lease-duration=30s, --leader-election-renew-deadline=20s,
            --leader-election-retry-period=4s, '--metrics-bind-address=:8080', '--health-probe-bind-address=:8081', --log-level=debug,
            --watch-timeout=20s]
          env:
          - {name: HTTPS_PROXY, value: 'http://proxy.example.com'}
          ports:
          - {name: metrics, containerPort: 8080}
          - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits: {memory: 1Gi}
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - {name: tmp, mountPath: /tmp}
          - {name: settings, mountPath: /etc/trimtab, readOnly: true}
          - {mountPath: /etc/certs, name: certs}
        volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: settings
          configMap: {name: operator}
        - name: certs
          secret: {secretName: certs}
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: shard-b, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
          matchLabelKeys: [pod-template-hash]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - {key: zone, operator: Exists}
        imagePullSecrets:
        - {name: registry}
        nodeSelector: {pool: system}
        priorityClassName: system-cluster-critical
        tolerations:
        - {key: system, operator: Exists}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: operator-unassigned
    namespace: ops
    labels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm,
      app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0, helm.sh/chart: trimtab-0.1.0}
  spec:
    replicas: 3
    selector:
      matchLabels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    template:
      metadata:
        labels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab,
          team: platform}
        annotations: {checksum/settings: 591aec175bc03589d8da9f51cc844101543eced02a0420a68dedf4d93212bbd9, example.com/note: kept}
      spec:
        serviceAccountName: runner
        automountServiceAccountToken: true
        enableServiceLinks: false
        terminationGracePeriodSeconds: 35
        securityContext:
          fsGroup: 2000
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
        - name: trimtab
          image: registry.example.com/trimtab:pinned
          imagePullPolicy: Always
          command: [trimtab]
          args: [run, --reconciler=app-chart, --reconciler=component-class, --reconciler=volume-class, --reconciler=widget,
            --namespace=team-a, --namespace=team-b, '--selector=example.com/shard notin (a,b)', --config=/etc/trimtab/settings.json,
            --leader-elect, --leader-election-id=operator-unassigned, --leader-election-lease-duration=30s, --leader-election-renew-deadline=20s,
            --leader-election-retry-period=4s, '--metrics-bind-address=:8080', '--health-probe-bind-address=:8081', --log-level=debug,
            --watch-timeout=20s]
          env:
          - {name: HTTPS_PROXY, value: 'http://proxy.example.com'}
          ports:
          - {name: metrics, containerPort: 8080}
          - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits: {memory: 1Gi}
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - {name: tmp, mountPath: /tmp}
          - {name: settings, mountPath: /etc/trimtab, readOnly: true}
          - {mountPath: /etc/certs, name: certs}
        volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: settings
          configMap: {name: operator}
        - name: certs
          secret: {secretName: certs}
        topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: unassigned, app.kubernetes.io/instance: blue, app.kubernetes.io/name: trimtab}
          matchLabelKeys: [pod-template-hash]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - {key: zone, operator: Exists}
        imagePullSecrets:
        - {name: registry}
        nodeSelector: {pool: system}
        priorityClassName: system-cluster-critical
        tolerations:
        - {key: system, operator: Exists}
- apiVersion: monitoring.coreos.com/v1
  kind: PrometheusRule
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0, release: prometheus}
  spec:
    groups:
    - name: trimtab
      rules:
      - alert: TrimtabNoLeader
        annotations: {description: No scraped Pod holds the Lease operator. Look at that Deployment's Pods and their logs.,
          summary: 'A Deployment has no leader, so its objects are not reconciled.'}
        expr: absent(leader_election_master_status{job="operator", namespace="ops", name="operator"} == 1)
        for: 5m
        labels: {lease: operator, severity: critical}
      - alert: TrimtabNoLeader
        annotations: {description: No scraped Pod holds the Lease operator-shard-a. Look at that Deployment's Pods and their
            logs., summary: 'A Deployment has no leader, so its objects are not reconciled.'}
        expr: absent(leader_election_master_status{job="operator", namespace="ops", name="operator-shard-a"} == 1)
        for: 5m
        labels: {lease: operator-shard-a, severity: critical}
      - alert: TrimtabNoLeader
        annotations: {description: No scraped Pod holds the Lease operator-shard-b. Look at that Deployment's Pods and their
            logs., summary: 'A Deployment has no leader, so its objects are not reconciled.'}
        expr: absent(leader_election_master_status{job="operator", namespace="ops", name="operator-shard-b"} == 1)
        for: 5m
        labels: {lease: operator-shard-b, severity: critical}
      - alert: TrimtabNoLeader
        annotations: {description: No scraped Pod holds the Lease operator-unassigned. Look at that Deployment's Pods and
            their logs., summary: 'A Deployment has no leader, so its objects are not reconciled.'}
        expr: absent(leader_election_master_status{job="operator", namespace="ops", name="operator-unassigned"} == 1)
        for: 5m
        labels: {lease: operator-unassigned, severity: critical}
      - alert: TrimtabWatchStale
        annotations: {description: 'The watch of {{ $labels.watch }} in {{ $labels.pod }} is failing or silent. Its log gives
            the cause.', summary: A cache is not following the API server.}
        expr: trimtab_watch_healthy{job="operator", namespace="ops"} == 0 or increase(trimtab_watch_errors_total{job="operator",
          namespace="ops"}[2m]) > 0 or time() - trimtab_watch_last_heard_timestamp_seconds{job="operator", namespace="ops"}
          > 120
        for: 5m
        labels: {severity: critical}
      - alert: TrimtabReconcilesFailing
        annotations: {description: '{{ $labels.controller }} fails on {{ $value }} objects. Look for "Reconcile failed" in
            the log of {{ $labels.pod }}.', summary: Reconciles keep failing.}
        expr: trimtab_failing_objects{job="operator", namespace="ops"} > 0
        for: 15m
        labels: {severity: warning}
      - alert: TrimtabNotReady
        annotations: {description: '{{ $labels.pod }} is not ready or cannot be scraped. Its /readyz gives the cause.', summary: 'A
            Pod is not ready, so it holds up rollouts and may be unable to take over.'}
        expr: trimtab_ready{job="operator", namespace="ops"} == 0 or up{job="operator", namespace="ops"} == 0
        for: 15m
        labels: {severity: warning}
      - alert: TrimtabQueueSlow
        annotations: {description: '{{ $labels.controller }} in {{ $labels.pod }} cannot keep up. Give it more CPU, or add
            shards.', summary: Objects wait over a minute for a worker.}
        expr: rate(workqueue_queue_duration_seconds_sum{job="operator", namespace="ops"}[5m]) / rate(workqueue_queue_duration_seconds_count{job="operator",
          namespace="ops"}[5m]) > 60
        for: 15m
        labels: {severity: warning}
      - alert: TrimtabEventLoopBlocked
        annotations: {description: 'Look for "The event loop is blocked" in the log of {{ $labels.pod }}; without it, the
            Pod is short of CPU.', summary: The event loop stands still for over 5% of the time.}
        expr: rate(trimtab_event_loop_blocked_seconds_total{job="operator", namespace="ops"}[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
      - alert: TrimtabWriteLoop
        annotations: {description: '{{ $labels.controller }} probably fights another controller over a {{ $labels.kind }}.
            Look for "Write loop" in the log of {{ $labels.pod }}.', summary: An object is rewritten again and again.}
        expr: rate(trimtab_write_loops_total{job="operator", namespace="ops"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
- apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    name: operator
    namespace: ops
    labels: {app.kubernetes.io/instance: blue, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/name: trimtab, app.kubernetes.io/version: 0.1.0,
      helm.sh/chart: trimtab-0.1.0, release: prometheus}
  spec:
    selector:
      matchLabels: {app.kubernetes.io/name: trimtab, app.kubernetes.io/instance: blue}
    endpoints:
    - {port: metrics, path: /metrics, interval: 10s}
