{{/* Takes `root`, a `path` below `settings` and optionally a `default`. Gives JSON with the setting as `value`. */}}
{{- define "trimtab.setting" -}}
{{- $value := .root.Values.settings -}}
{{- range .path -}}
  {{- if kindIs "map" $value -}}
    {{- /* What comes whole from a Secret is taken to have every part. */ -}}
    {{- if not (pick $value "secretKeyRef" "fromEnv" "fromFile") }}{{ $value = index $value . }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- dict "value" (ternary .default $value (kindIs "invalid" $value)) | toJson -}}
{{- end -}}

{{/* JSON with the `file` for --config, in which each secretKeyRef has become a variable, and those variables as `env`. */}}
{{- define "trimtab.settings" -}}
{{- $file := deepCopy .Values.settings -}}
{{- $references := dict -}}
{{- include "trimtab.moveSecrets" (dict "value" $file "references" $references) -}}
{{- $env := list -}}
{{- range $name, $reference := $references -}}
  {{- $env = append $env (dict "name" $name "valueFrom" (dict "secretKeyRef" $reference)) -}}
{{- end -}}
{{- dict "file" $file "env" $env | toJson -}}
{{- end -}}

{{/* Edits `value` in place, and adds to `references`. */}}
{{- define "trimtab.moveSecrets" -}}
{{- if and (kindIs "map" .value) (eq (keys .value | join ",") "secretKeyRef") -}}
  {{- $name := toJson .value.secretKeyRef | sha256sum | trunc 16 | upper | print "SETTING_" -}}
  {{- $_ := set .references $name .value.secretKeyRef -}}
  {{- $_ := set (unset .value "secretKeyRef") "fromEnv" $name -}}
{{- else if or (kindIs "map" .value) (kindIs "slice" .value) -}}
  {{- range .value }}{{ include "trimtab.moveSecrets" (dict "value" . "references" $.references) }}{{ end -}}
{{- end -}}
{{- end -}}
