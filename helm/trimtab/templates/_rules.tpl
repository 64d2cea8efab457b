{{/* The namespaces where a generated `rule` applies, as a JSON list; "" is the whole cluster. */}}
{{- define "trimtab.scopes" -}}
{{- $given := dig .name (.rule.setting | default "") nil .root.Values.settings -}}
{{- $named := ternary .rule.namespaces $given (kindIs "invalid" $given) -}}
{{- if .rule.clusterWide -}}
  {{- list "" | toJson -}}
{{- else -}}
  {{- $named | default .root.Values.namespaces | default (list "") | toStrings | toJson -}}
{{- end -}}
{{- end -}}

{{/* The rules of the reconcilers, as JSON, by namespace. A namespace's leave out what the cluster's allow. */}}
{{- define "trimtab.rules" -}}
{{- $bundled := .Files.Get "files/reconcilers.yaml" | fromYaml -}}
{{- $verbs := dict "" dict -}}
{{- range $name := .Values.reconcilers -}}
  {{- range $rule := dig $name "rules" list $bundled -}}
    {{- range $scope := include "trimtab.scopes" (dict "root" $ "name" $name "rule" $rule) | fromJsonArray -}}
      {{- range $rule.resources -}}
        {{- $key := printf "%s %s" (first $rule.apiGroups) . -}}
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
      {{- $parts := splitList " " $key -}}
      {{- $rule := dict "apiGroups" (initial $parts) "resources" (rest $parts) "verbs" $needed -}}
      {{- $_ := set $rules $scope (append (get $rules $scope | default list) $rule) -}}
    {{- end -}}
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
