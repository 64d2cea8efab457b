{{- /*
A Role needs its namespace, and a reconciler's, such as giantswarm, may not exist yet. It is made only when the cluster
is seen to lack it: in the output of `helm template`, a later `kubectl delete` would take someone's namespace.

A hook is no part of the release, so no upgrade or uninstall deletes it. The delete policy is any word but Helm's own
three: with none, Helm would first delete a namesake.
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
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: never
{{- end }}
{{- end }}
{{- end }}
