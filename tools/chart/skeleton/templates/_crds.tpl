{{/* On the Service: the CRDs that the release holds, for its next upgrade to read. */}}
{{- define "trimtab.crdsAnnotation" -}}
trimtab.dev/crds-of-{{ .Chart.Name }}
{{- end -}}

{{/*
JSON with the CRDs that this revision holds as `ours`, by name, and the names of those that it leaves to `others`.

One that someone else installed is left alone, since Helm would refuse the whole release over it. Helm deletes what an
upgrade drops unless the live object says `keep`, so a CRD that has lost that annotation must not be dropped.
*/}}
{{- define "trimtab.crds" -}}
{{- $operator := include "trimtab.operator" . | fromJson -}}
{{- $wanted := dig "webhooks" "crds" list $operator -}}
{{- range $operator.chosen }}{{ $wanted = concat $wanted (dig . "crds" list $operator.reconcilers) }}{{ end -}}
{{- $held := list -}}
{{- $services := lookup "v1" "Service" .Release.Namespace "" -}}
{{- range $services.items -}}
  {{- if eq (dig "annotations" "meta.helm.sh/release-name" "" .metadata) $.Release.Name -}}
    {{- $held = dig "annotations" (include "trimtab.crdsAnnotation" $) "" .metadata | splitList "," | compact | concat $held -}}
  {{- end -}}
{{- end -}}
{{- $ours := dict -}}
{{- $others := list -}}
{{- range $crd := (.Files.Get "files/crds.yaml" | fromYaml).items -}}
  {{- $name := $crd.metadata.name -}}
  {{- if and $.Values.crds.install (has $name $wanted) -}}
    {{- $served := false -}}
    {{- range $crd.spec.versions -}}
      {{- $served = or $served ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" $crd.spec.group .name $crd.spec.names.kind)) -}}
    {{- end -}}
    {{- $isOurs := true -}}
    {{- if or $.Values.crds.adopt (not $services) -}}
    {{- else if and $.Values.namespaces $served (not (has $name $held)) -}}
      {{- /* The owner of a namespace may not even read a CRD, and a refused lookup ends the install. */ -}}
      {{- $isOurs = false -}}
    {{- else -}}
      {{- with lookup $crd.apiVersion $crd.kind "" $name -}}
        {{- $holder := printf "%s/%s" (dig "annotations" "meta.helm.sh/release-namespace" "" .metadata) (dig "annotations" "meta.helm.sh/release-name" "" .metadata) -}}
        {{- $isOurs = or (eq $holder (printf "%s/%s" $.Release.Namespace $.Release.Name)) (and (eq $holder "/") (has $name $held)) -}}
      {{- end -}}
    {{- end -}}
    {{- if $isOurs }}{{ $_ := set $ours $name $crd }}{{ else }}{{ $others = append $others $name }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $name := $held -}}
  {{- if not (hasKey $ours $name) -}}
    {{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name -}}
      {{- if ne (dig "annotations" "helm.sh/resource-policy" "" .metadata) "keep" -}}
        {{- fail (printf "this upgrade would delete the CRD %s with all its objects. First run: kubectl annotate --overwrite crd %s helm.sh/resource-policy=keep" $name $name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- dict "ours" $ours "others" $others | toJson -}}
{{- end -}}
