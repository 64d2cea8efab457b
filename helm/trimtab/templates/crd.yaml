{{- /*
Not in crds/, which would give it to releases that do not run volume-overlay, and where Helm 4 fails on a CRD that
someone else has applied. Under `helm template` it is an ordinary object, which GitOps tools update and never prune.
*/}}
{{- if and .Values.crds.install (has "volume-overlay" .Values.reconcilers) }}
{{- $crd := .Files.Get "files/volume-overlay-crd.yaml" | fromYaml }}
{{- if not (lookup $crd.apiVersion $crd.kind "" $crd.metadata.name) }}
{{- $annotations := include (ternary "trimtab.neverPruned" "trimtab.outsideRelease" (empty (include "trimtab.online" .))) . }}
{{ merge $crd (dict "metadata" (dict "annotations" (fromYaml $annotations))) | toYaml }}
{{- end }}
{{- end }}
