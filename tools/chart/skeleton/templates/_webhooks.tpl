{{/* Of the webhooks' Service, and of the Secret in which the Pods keep their certificates. */}}
{{- define "trimtab.webhookName" -}}
{{- printf "%s-webhooks" (include "trimtab.fullname" .) | include "trimtab.shortened" -}}
{{- end -}}

{{/* On the Pods that load every webhook, which with shards may not be all. */}}
{{- define "trimtab.webhookLabel" -}}
trimtab.dev/webhooks: "true"
{{- end -}}

{{/* Takes the root and generated JSON. Fills in what only the release knows. */}}
{{- define "trimtab.placed" -}}
{{- $root := first . -}}
{{- $watched := toJson $root.Values.namespaces | trimAll "[]" -}}
{{- last . | replace "\"__WATCHED__\"" $watched | replace "__WEBHOOKS__" (include "trimtab.webhookName" $root) | replace "__NAMESPACE__" $root.Release.Namespace -}}
{{- end -}}

{{- define "trimtab.usesCertManager" -}}
{{- if dig "certManager" "enabled" false (.Values.webhooks | default dict) }}true{{ end -}}
{{- end -}}

{{/* Not the Pods' own Secret, so that a release can change from the one to the other. */}}
{{- define "trimtab.certManagerSecret" -}}
{{- include "trimtab.webhookName" . }}-tls
{{- end -}}

{{- define "trimtab.injectCa" -}}
cert-manager.io/inject-ca-from: {{ printf "%s/%s" .Release.Namespace (include "trimtab.webhookName" .) | quote }}
{{- end -}}
