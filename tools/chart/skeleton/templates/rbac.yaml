{{- if .Values.rbac.create }}
{{- range $namespace, $rules := include "trimtab.rules" . | fromJson }}
{{- include "trimtab.boundRole" (dict "root" $ "name" (include "trimtab.roleName" $) "namespace" $namespace "rules" $rules) }}
{{- end }}

{{- /* RBAC cannot narrow `create` to a name. */}}
{{- $names := list }}
{{- range include "trimtab.deployments" . | fromJsonArray }}{{ $names = append $names .name }}{{ end }}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $hold := merge (dict "resourceNames" $names "verbs" (list "get" "list" "watch" "update")) $leases }}
{{- $create := merge (dict "verbs" (list "create")) $leases }}
{{- $name := printf "%s-leader-election" (include "trimtab.fullname" .) }}
{{- include "trimtab.boundRole" (dict "root" . "name" $name "namespace" .Release.Namespace "rules" (list $hold $create)) }}
{{- end }}
