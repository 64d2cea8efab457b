{{- /* Makes no object. It refuses what the schema cannot, before anything is installed. */ -}}

{{- $milliseconds := dict -}}
{{- range $key, $text := .Values.leaderElection -}}
  {{- $total := 0.0 -}}
  {{- range regexFindAll "[0-9.]+[a-z]+" $text -1 -}}
    {{- $unit := get (dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000) (regexFind "[a-z]+" .) -}}
    {{- $total = addf $total (mulf (regexFind "[0-9.]+" .) $unit) -}}
  {{- end -}}
  {{- $_ := set $milliseconds $key $total -}}
{{- end -}}
{{- with .Values.leaderElection -}}
  {{- if le $milliseconds.retryPeriod 0.0 -}}
    {{- fail "leaderElection.retryPeriod must be above zero" -}}
  {{- else if ge $milliseconds.renewDeadline $milliseconds.leaseDuration -}}
    {{- fail (printf "leaderElection.renewDeadline (%s) must be shorter than leaderElection.leaseDuration (%s)" .renewDeadline .leaseDuration) -}}
  {{- else if le $milliseconds.renewDeadline (mulf $milliseconds.retryPeriod 1.2) -}}
    {{- fail (printf "leaderElection.renewDeadline (%s) must be over 1.2 times leaderElection.retryPeriod (%s)" .renewDeadline .retryPeriod) -}}
  {{- end -}}
{{- end -}}

{{- $bundled := .Files.Get "files/reconcilers.yaml" | fromYaml -}}
{{- $choices := keys $bundled | sortAlpha | join ", " -}}
{{- $own := list -}}
{{- range .Values.reconcilers }}{{ if not (hasKey $bundled .) }}{{ $own = append $own . }}{{ end }}{{ end -}}
{{- if and $own .Values.rbac.create (not .Values.rbac.clusterRules) (not .Values.rbac.namespaceRules) -}}
  {{- fail (printf "reconcilers: %s is not one of %s. Correct it or, if it is your own, set rbac.clusterRules or rbac.namespaceRules" (first $own) $choices) -}}
{{- end -}}
{{- range $name, $_ := .Values.settings -}}
  {{- /* Only the image knows what the reconcilers of a team's own plug-in are called. */ -}}
  {{- if not (or $own (hasKey $bundled $name)) -}}
    {{- fail (printf "settings: %q is no reconciler. Choose from %s" $name $choices) -}}
  {{- end -}}
{{- end -}}
{{- if ne (len .Values.shards) (toStrings .Values.shards | uniq | len) -}}
  {{- fail "shards: one is listed twice, as a number and as text. Remove one" -}}
{{- end -}}
{{- range .Values.shardable -}}
  {{- if not (has . $own) -}}
    {{- fail (printf "shardable: %s is not one of your own in reconcilers. Remove it; the chart places the bundled ones itself" .) -}}
  {{- end -}}
{{- end -}}

{{- /* Given twice, these would part the process from its RBAC or its Lease. */ -}}
{{- $managed := dict "reconciler" "reconcilers" "set" "settings" "config" "settings" "namespace" "namespaces" "selector" "shards" -}}
{{- range list "id" "namespace" "lease-duration" "renew-deadline" "retry-period" -}}
  {{- $_ := set $managed (print "leader-election-" .) "leaderElection" -}}
{{- end -}}
{{- $_ := merge $managed (dict "metrics-bind-address" "its ports" "health-probe-bind-address" "its ports") -}}
{{- range $flag, $source := $managed -}}
  {{- range $.Values.extraArgs -}}
    {{- if eq (splitList "=" . | first) (print "--" $flag) -}}
      {{- fail (printf "extraArgs: remove --%s, which the chart derives from %s" $flag $source) -}}
    {{- end -}}
  {{- end -}}
  {{- range $.Values.extraEnv -}}
    {{- if eq (toString .name) (print "TRIMTAB_" $flag | upper | replace "-" "_") -}}
      {{- fail (printf "extraEnv: remove %s, which the chart derives from %s" .name $source) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) -}}
  {{- fail "serviceAccount.name is needed when serviceAccount.create is false" -}}
{{- end -}}
