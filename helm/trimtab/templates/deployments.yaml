{{- $values := .Values }}
{{- range include "trimtab.deployments" . | fromJsonArray }}
{{- $selector := set (include "trimtab.selectorLabels" $ | fromYaml) "app.kubernetes.io/component" .component }}
{{- $metadata := include "trimtab.metadata" (dict "root" $ "name" .name "labels" $selector) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicaCount }}
  selector:
    matchLabels: {{ toJson $selector }}
  # A standby is ready once its caches are full, so an old Pod goes only when a new one can take over.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {{ merge dict $selector ($values.podLabels | default dict) | toJson }}
      annotations: {{ merge (dict "checksum/settings" (toJson $values.settings | sha256sum)) ($values.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: {{ include "trimtab.serviceAccountName" $ | quote }}
      automountServiceAccountToken: true
      # A Service called trimtab-something would otherwise set TRIMTAB_* variables, which are options.
      enableServiceLinks: false
      # Running reconciles get 25 s; then Events are flushed and the Lease is released.
      terminationGracePeriodSeconds: 35
      securityContext: {{ toJson $values.podSecurityContext }}
      containers:
        - name: trimtab
          image: {{ printf "%s:%s" $values.image.repository (include "trimtab.tag" $) | quote }}
          imagePullPolicy: {{ toJson $values.image.pullPolicy }}
          command: [trimtab]
          args:
            - run
            {{- range .reconcilers }}
            - {{ print "--reconciler=" . | quote }}
            {{- end }}
            {{- range $values.namespaces }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            {{- with .selector }}
            - {{ print "--selector=" . | quote }}
            {{- end }}
            {{- if $values.settings }}
            - --config=/etc/trimtab/settings.json
            {{- end }}
            - --leader-elect
            - --leader-election-id={{ .name }}
            - --leader-election-lease-duration={{ $values.leaderElection.leaseDuration }}
            - --leader-election-renew-deadline={{ $values.leaderElection.renewDeadline }}
            - --leader-election-retry-period={{ $values.leaderElection.retryPeriod }}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --log-level={{ $values.logLevel }}
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- with $values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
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
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $values.settings }}
            - {name: settings, mountPath: /etc/trimtab, readOnly: true}
            {{- end }}
            {{- range $values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # Python reads a client certificate's key only from a file. In memory, it never reaches the node's disk.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- if $values.settings }}
        - name: settings
          configMap: {name: {{ include "trimtab.fullname" $ | quote }}}
        {{- end }}
        {{- range $values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
          matchLabelKeys: [pod-template-hash]
      {{- range $key, $value := pick $values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- if $values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
{{- end }}
