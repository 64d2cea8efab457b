{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "job=%q, namespace=%q" (include "trimtab.fullname" .) .Release.Namespace }}
{{- $rules := list }}
{{- range $rule := (.Files.Get "files/alerts.yaml" | replace "$ours" $ours | fromYaml).rules }}
  {{- if not (contains "$lease" $rule.expr) }}
    {{- $rules = append $rules $rule }}
  {{- else if not (has "--dry-run" $.Values.extraArgs) }}
    {{- /* `absent` has no series to take them from, and alerts are routed and told apart by them. */}}
    {{- $_ := merge $rule.labels (dict "namespace" $.Release.Namespace "job" (include "trimtab.fullname" $)) }}
    {{- range include "trimtab.deployments" $ | fromJsonArray }}
      {{- $rules = append $rules (toJson $rule | replace "$lease" .name | fromJson) }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "trimtab.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    - name: trimtab
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
