{{- /* Not in crds/, which Helm never upgrades. Neither Helm, Argo CD nor Flux may delete one: its objects would go too. */}}
{{- $kept := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range (include "trimtab.crds" . | fromJson).ours }}
{{- $annotations := merge dict $kept (.metadata.annotations | default dict) }}
{{- if and (dig "conversion" "webhook" "" .spec) (include "trimtab.usesCertManager" $) }}
{{- $annotations = merge $annotations (include "trimtab.injectCa" $ | fromYaml) }}
{{- end }}
{{- $_ := set .metadata "annotations" $annotations }}
---
{{ toJson . | list $ | include "trimtab.placed" | fromJson | toYaml }}
{{- end }}
