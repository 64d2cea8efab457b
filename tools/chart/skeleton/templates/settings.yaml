{{- with (include "trimtab.settings" . | fromJson).file }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "trimtab.metadata" (dict "root" $) | nindent 2 }}
data:
  settings.json: {{ toPrettyJson . | toJson }}
{{- end }}
