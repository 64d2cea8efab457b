{{- /*
A Role needs its namespace, and a reconciler's, such as giantswarm, may not exist yet. It is made only when the cluster
is seen to lack it: in the output of `helm template`, a later `kubectl delete` would take someone's namespace.
*/}}
{{- if and .Values.rbac.create (include "trimtab.online" .) }}
{{- range without (include "trimtab.rules" . | fromJson | keys | sortAlpha) "" .Release.Namespace }}
{{- if not (lookup "v1" "Namespace" "" .) }}
{{- if has . $.Values.namespaces }}
{{- fail (printf "namespaces: %s does not exist. Create it, or remove it from the list" .) }}
{{- end }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  annotations: {{- include "trimtab.outsideRelease" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
