{{/* The namespaces where a generated `rule` applies, as a JSON list; "" is the whole cluster. */}}
{{- define "trimtab.scopes" -}}
{{- $named := .rule.namespaces -}}
{{- with .rule.namespacesFrom -}}
  {{- $named = (include "trimtab.setting" (dict "root" $.root "path" . "default" $named) | fromJson).value -}}
{{- end -}}
{{- if .rule.clusterWide -}}
  {{- list "" | toJson -}}
{{- else -}}
  {{- $named | default .root.Values.namespaces | default (list "") | toStrings | toJson -}}
{{- end -}}
{{- end -}}

{{/* The rules that the Pods need, as JSON, by namespace. A namespace's leave out what the cluster's allow. */}}
{{- define "trimtab.rules" -}}
{{- $operator := include "trimtab.operator" . | fromJson -}}
{{- $generated := dig "webhooks" "rules" list $operator -}}
{{- range $operator.chosen }}{{ $generated = concat $generated (dig . "rules" list $operator.reconcilers) }}{{ end -}}
{{- $verbs := dict "" dict -}}
{{- range $rule := $generated -}}
  {{- $names := $rule.resourceNames | default (list "") -}}
  {{- with $rule.namesFrom -}}
    {{- $given := (include "trimtab.setting" (dict "root" $ "path" . "default" $rule.resourceNames) | fromJson).value -}}
    {{- $names = toStrings $given | compact -}}
  {{- end -}}
  {{- range $scope := include "trimtab.scopes" (dict "root" $ "rule" $rule) | fromJsonArray -}}
    {{- range $resource := $rule.resources -}}
      {{- range $names -}}
        {{- $key := list (first $rule.apiGroups) $resource . | toJson -}}
        {{- $all := concat (dig $scope $key list $verbs) $rule.verbs | uniq -}}
        {{- $_ := set $verbs $scope (set (get $verbs $scope | default dict) $key $all) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $rules := deepCopy (.Values.rbac.namespaceRules | default dict) -}}
{{- $_ := set $rules "" (.Values.rbac.clusterRules | default list) -}}
{{- range $scope, $resources := $verbs -}}
  {{- range $key, $needed := $resources -}}
    {{- if $scope -}}
      {{- range dig "" $key list $verbs }}{{ $needed = without $needed . }}{{ end -}}
    {{- end -}}
    {{- if $needed -}}
      {{- $parts := fromJsonArray $key -}}
      {{- $rule := dict "apiGroups" (slice $parts 0 1) "resources" (slice $parts 1 2) "verbs" $needed -}}
      {{- with last $parts }}{{ $_ := set $rule "resourceNames" (list .) }}{{ end -}}
      {{- $_ := set $rules $scope (append (get $rules $scope | default list) $rule) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and $operator.webhooks (not (include "trimtab.usesCertManager" .)) -}}
  {{- range $scope, $entries := toJson $operator.webhooks.certificateRules | list . | include "trimtab.placed" | fromJson -}}
    {{- $_ := set $rules $scope (concat (get $rules $scope | default list) $entries) -}}
  {{- end -}}
{{- end -}}
{{- range $scope, $entries := $rules }}{{ if not $entries }}{{ $_ := unset $rules $scope }}{{ end }}{{ end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* Takes `root`, `name`, `rules` and `namespace`, which is empty for a ClusterRole. */}}
{{- define "trimtab.boundRole" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := dict "name" .name "labels" (include "trimtab.labels" .root | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "trimtab.serviceAccountName" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}
