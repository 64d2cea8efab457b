{{- define "trimtab.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-trimtab" .Release.Name) (contains "trimtab" .Release.Name) -}}
{{- .Values.fullnameOverride | default ($name | replace "." "-") -}}
{{- end -}}

{{/* Roles outside the release's namespace must not collide with those of a namesake release in another. */}}
{{- define "trimtab.roleName" -}}
{{- printf "%s.%s" (include "trimtab.fullname" .) .Release.Namespace -}}
{{- end -}}

{{- define "trimtab.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "trimtab.fullname" .) -}}
{{- end -}}

{{- define "trimtab.selectorLabels" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "trimtab.labels" -}}
{{ include "trimtab.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{/* Takes `root`, and optionally `name` and further `labels`. */}}
{{- define "trimtab.metadata" -}}
name: {{ .name | default (include "trimtab.fullname" .root) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{ merge (include "trimtab.labels" .root | fromYaml) (.labels | default dict) | toJson }}
{{- end -}}

{{/*
The Deployments, as a JSON list. Each has a Lease of its own name, which no change of the reconcilers can alter.
What cannot be sharded stays in "main", and so keeps its Lease when shards come or go.
*/}}
{{- define "trimtab.deployments" -}}
{{- $fullname := include "trimtab.fullname" . -}}
{{- $bundled := .Files.Get "files/reconcilers.yaml" | fromYaml -}}
{{- $shards := toStrings .Values.shards -}}
{{- $whole := list -}}
{{- $split := list -}}
{{- range .Values.reconcilers -}}
  {{- if and $shards (dig . "shardable" (has . $.Values.shardable) $bundled) -}}
    {{- $split = append $split . -}}
  {{- else -}}
    {{- $whole = append $whole . -}}
  {{- end -}}
{{- end -}}
{{- $deployments := list -}}
{{- if $whole -}}
  {{- $deployments = append $deployments (dict "name" $fullname "component" "main" "reconcilers" $whole) -}}
{{- end -}}
{{- if $split -}}
  {{- $selectors := dict "unassigned" (printf "%s notin (%s)" .Values.shardLabel (sortAlpha $shards | join ",")) -}}
  {{- range $shards -}}
    {{- $_ := set $selectors (print "shard-" .) (printf "%s=%s" $.Values.shardLabel .) -}}
  {{- end -}}
  {{- range $component, $selector := $selectors -}}
    {{- $name := printf "%s-%s" $fullname $component -}}
    {{- $deployments = append $deployments (dict "name" $name "component" $component "reconcilers" $split "selector" $selector) -}}
  {{- end -}}
{{- else if $shards -}}
  {{- fail "shards: none of the reconcilers is safe to shard. Remove shards, or list your own under shardable" -}}
{{- end -}}
{{- toJson $deployments -}}
{{- end -}}

{{/* Helm reads a tag of digits as a float, which would print with an exponent. */}}
{{- define "trimtab.tag" -}}
{{- .Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"" -}}
{{- end -}}

{{/* Not empty if `lookup` sees a cluster, which under `helm template` it does not. */}}
{{- define "trimtab.online" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}true{{ end -}}
{{- end -}}

{{/*
For what holds other people's objects. A hook is no part of the release, so no upgrade or uninstall deletes it, whereas
`resource-policy: keep` is lost when someone makes the object anew. The delete policy is any word but Helm's own three:
with none, Helm would first delete a namesake.
*/}}
{{- define "trimtab.outsideRelease" -}}
helm.sh/hook: pre-install,pre-upgrade
helm.sh/hook-delete-policy: never
{{- end -}}

{{- define "trimtab.neverPruned" -}}
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end -}}
