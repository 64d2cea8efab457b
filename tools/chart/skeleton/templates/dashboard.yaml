{{- if .Values.grafanaDashboard.enabled }}
{{- $fullname := include "trimtab.fullname" . }}
{{- $release := printf "%s/%s" .Release.Namespace $fullname }}
{{- $ours := printf "job=%q, namespace=%q" $fullname .Release.Namespace }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $panels := list }}
{{- range $index, $panel := (.Files.Get "files/panels.yaml" | replace "$ours" $ours | fromYaml).panels }}
  {{- $panels = append $panels (dict
    "id" (add1 $index)
    "type" "timeseries"
    "title" $panel.title
    "datasource" $source
    "gridPos" (dict "w" 8 "h" 8 "x" (mul 8 (mod $index 3)) "y" (mul 8 (div $index 3)))
    "fieldConfig" (dict "defaults" (dict "unit" $panel.unit "min" 0) "overrides" list)
    "targets" (list (dict "refId" "A" "expr" $panel.expr "legendFormat" $panel.legend))) }}
{{- end }}
{{- $dashboard := dict
  "uid" (sha256sum $release | trunc 16 | print "trimtab-")
  "title" (printf "%s (%s)" (title .Chart.Name) $release)
  "schemaVersion" 39
  "time" (dict "from" "now-6h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "type" "datasource" "query" "prometheus")))
  "panels" $panels }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "trimtab.metadata" (dict "root" . "name" (print $fullname "-dashboard") "labels" .Values.grafanaDashboard.labels) | nindent 2 }}
data:
  {{ include "trimtab.roleName" . }}.json: {{ toJson $dashboard | toJson }}
{{- end }}
