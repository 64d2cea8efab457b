{{- define "trimtab.name" -}}
{{- .Values.nameOverride | default .Chart.Name -}}
{{- end -}}

{{/* A Service's name has at most 63 characters. The digest keeps two long ones apart. */}}
{{- define "trimtab.shortened" -}}
{{- if gt (len .) 63 }}{{ printf "%s-%s" (trunc 54 . | trimAll "-") (sha256sum . | trunc 8) }}{{ else }}{{ . }}{{ end -}}
{{- end -}}

{{- define "trimtab.fullname" -}}
{{- $name := include "trimtab.name" . -}}
{{- $full := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default ($full | replace "." "-" | include "trimtab.shortened") -}}
{{- end -}}

{{/* What the generator found out about the operator, as JSON, with `chosen`: the reconcilers that run. */}}
{{- define "trimtab.operator" -}}
{{- $operator := .Files.Get "files/operator.yaml" | fromYaml -}}
{{- set $operator "chosen" (.Values.reconcilers | default $operator.default) | toJson -}}
{{- end -}}

{{/* Roles outside the release's namespace must not collide with those of a namesake release in another. */}}
{{- define "trimtab.roleName" -}}
{{- printf "%s.%s" (include "trimtab.fullname" .) .Release.Namespace -}}
{{- end -}}

{{- define "trimtab.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "trimtab.fullname" .) -}}
{{- end -}}

{{- define "trimtab.selectorLabels" -}}
app.kubernetes.io/name: {{ include "trimtab.name" . | quote }}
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
{{- $operator := include "trimtab.operator" . | fromJson -}}
{{- $shards := toStrings .Values.shards -}}
{{- $whole := list -}}
{{- $split := list -}}
{{- range $operator.chosen -}}
  {{- if and $shards (dig . "shardable" (has . $.Values.shardable) $operator.reconcilers) -}}
    {{- $split = append $split . -}}
  {{- else -}}
    {{- $whole = append $whole . -}}
  {{- end -}}
{{- end -}}
{{- $deployments := list -}}
{{- if or $whole (not $split) -}}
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
{{- /* Given a module and none of its reconcilers, `trimtab run` would run them all. */ -}}
{{- range $deployment := $deployments -}}
  {{- $loads := not $operator.inSources -}}
  {{- range $operator.inSources }}{{ $loads = or $loads (has . $deployment.reconcilers) }}{{ end -}}
  {{- $_ := set $deployment "sources" (ternary ($.Values.sources | default $operator.sources) list $loads) -}}
  {{- $serves := false -}}
  {{- with $operator.webhooks -}}
    {{- $serves = or $loads (not .inSources) -}}
    {{- range .plugins }}{{ $serves = and $serves (has . $deployment.reconcilers) }}{{ end -}}
  {{- end -}}
  {{- $_ := set $deployment "servesWebhooks" $serves -}}
{{- end -}}
{{- toJson $deployments -}}
{{- end -}}

{{/* Helm reads a tag of digits as a float, which would print with an exponent. */}}
{{- define "trimtab.tag" -}}
{{- .Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"" -}}
{{- end -}}

{{/*
Not empty if `lookup` sees a cluster, which under `helm template` it does not. Whoever may install the release may ask
this, and a list is an answer even before the namespace exists.
*/}}
{{- define "trimtab.online" -}}
{{- if lookup "v1" "Service" .Release.Namespace "" }}true{{ end -}}
{{- end -}}
