{{- /*
A Role needs its namespace, and a reconciler's, such as acorn-system, may not exist yet. It is made by a hook, which is
no part of the release, so that no upgrade or uninstall deletes it. (`resource-policy: keep` would fail once someone had
made the namespace anew.) Under `helm template`, `lookup` finds not even kube-system, and none is claimed.
*/}}
{{- if and .Values.rbac.create (lookup "v1" "Namespace" "" "kube-system") }}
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
    # Any word but Helm's own three: the default is to delete a namesake first.
    helm.sh/hook-delete-policy: never
{{- end }}
{{- end }}
{{- end }}
