{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "trimtab.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "trimtab.selectorLabels" . | nindent 6 }}
  policyTypes:
    - Ingress
    {{- if .Values.networkPolicy.egress }}
    - Egress
    {{- end }}
  # Probes come from the Pod's own node, which no policy shuts out.
  ingress:
    - ports: [{port: metrics, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if (include "trimtab.operator" . | fromJson).webhooks }}
    # From anywhere, since no selector can name the API server.
    - ports: [{port: webhooks, protocol: TCP}]
    {{- end }}
    {{- range .Values.extraPorts }}
    - ports: [{port: {{ .containerPort }}, protocol: {{ .protocol | default "TCP" }}}]
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
