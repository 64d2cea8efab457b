{{- /* No certificate and no caBundle is rendered, so two renderings are equal and an upgrade blanks nothing. */}}
{{- with (include "trimtab.operator" . | fromJson).webhooks }}
{{- $name := include "trimtab.webhookName" $ }}
{{- $metadata := include "trimtab.metadata" (dict "root" $ "name" $name) }}
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  # Leader or not, but only while ready: a Pod that is stopping must get no more calls.
  selector:
    {{- include "trimtab.selectorLabels" $ | nindent 4 }}
    {{- include "trimtab.webhookLabel" $ | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
{{- range ternary .configurations .confinedConfigurations (empty $.Values.namespaces) }}
{{- $_ := set .metadata "labels" (merge (include "trimtab.labels" $ | fromYaml) (.metadata.labels | default dict)) }}
{{- if include "trimtab.usesCertManager" $ }}
{{- $_ := set .metadata "annotations" (include "trimtab.injectCa" $ | fromYaml) }}
{{- end }}
---
{{ toJson . | list $ | include "trimtab.placed" | fromJson | toYaml }}
{{- end }}
{{- if include "trimtab.usesCertManager" $ }}
{{- $issuer := $.Values.webhooks.certManager.issuerRef }}
{{- if not $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- $metadata | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- $metadata | nindent 2 }}
spec:
  secretName: {{ include "trimtab.certManagerSecret" $ | quote }}
  dnsNames: [{{ printf "%s.%s.svc" $name $.Release.Namespace | quote }}]
  issuerRef: {{ $issuer | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- end }}
{{- end }}
