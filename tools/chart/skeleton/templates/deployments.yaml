{{- $values := .Values }}
{{- $settings := include "trimtab.settings" . | fromJson }}
{{- $certManager := include "trimtab.usesCertManager" . }}
{{- /* A null, which unsets a default, survives when this is a subchart. */}}
{{- $security := dict }}
{{- range $key, $value := $values.podSecurityContext }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $security $key $value }}{{ end }}
{{- end }}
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
      labels: {{ merge dict $selector (ternary (include "trimtab.webhookLabel" $ | fromYaml) dict .servesWebhooks) ($values.podLabels | default dict) | toJson }}
      annotations: {{ merge (dict "checksum/settings" (toJson $values.settings | sha256sum)) ($values.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: {{ include "trimtab.serviceAccountName" $ | quote }}
      automountServiceAccountToken: true
      # A Service called trimtab-something would otherwise set TRIMTAB_* variables, which are options.
      enableServiceLinks: false
      # Running reconciles get 25 s. Their clean-up, the lifespans and the release of the Lease get 12 s more.
      terminationGracePeriodSeconds: 45
      securityContext: {{ toJson $security }}
      containers:
        - name: {{ quote $.Chart.Name }}
          image: {{ printf "%s:%s" $values.image.repository (include "trimtab.tag" $) | quote }}
          imagePullPolicy: {{ toJson $values.image.pullPolicy }}
          command: [trimtab]
          args:
            - run
            {{- range .sources }}
            - {{ toJson . }}
            {{- end }}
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
            {{- if .servesWebhooks }}
            - --webhook-name={{ include "trimtab.webhookName" $ }}
            - --webhook-namespace={{ $.Release.Namespace }}
            - --webhook-bind-address=:9443
            {{- if $certManager }}
            - --webhook-cert-dir=/etc/trimtab-webhooks
            {{- end }}
            {{- end }}
            - --log-level={{ $values.logLevel }}
            {{- range $values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- with concat $settings.env ($values.extraEnv | default list) }}
          env: {{ toJson . }}
          {{- end }}
          {{- with $values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
            {{- if .servesWebhooks }}
            - {name: webhooks, containerPort: 9443}
            {{- end }}
            {{- range $values.extraPorts }}
            - {{ toJson . }}
            {{- end }}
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
            {{- if and .servesWebhooks $certManager }}
            - {name: webhook-certificate, mountPath: /etc/trimtab-webhooks, readOnly: true}
            {{- end }}
            {{- range $values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- range $values.extraContainers }}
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
        {{- if and .servesWebhooks $certManager }}
        - name: webhook-certificate
          secret: {secretName: {{ include "trimtab.certManagerSecret" $ | quote }}}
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
