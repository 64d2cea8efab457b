apiVersion: v1
kind: Service
metadata:
  {{- include "trimtab.metadata" (dict "root" .) | nindent 2 }}
  {{- with (include "trimtab.crds" . | fromJson).ours }}
  annotations:
    {{ include "trimtab.crdsAnnotation" $ }}: {{ keys . | sortAlpha | join "," | quote }}
  {{- end }}
spec:
  # Each Pod has its own figures, and one that is not ready has the most to tell.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "trimtab.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- range .Values.extraPorts }}
    - {{ dict "name" .name "port" .containerPort "protocol" (.protocol | default "TCP") | toJson }}
    {{- end }}
