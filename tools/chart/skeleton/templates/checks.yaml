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

{{- $operator := include "trimtab.operator" . | fromJson -}}
{{- $choices := keys $operator.reconcilers | sortAlpha | join ", " -}}
{{- if and $operator.reconcilers (not $operator.chosen) -}}
  {{- fail (printf "reconcilers: say which to run, as in --set 'reconcilers={NAME}'. Each brings its permissions. Choose from %s" $choices) -}}
{{- end -}}
{{- $own := list -}}
{{- range $operator.chosen }}{{ if not (hasKey $operator.reconcilers .) }}{{ $own = append $own . }}{{ end }}{{ end -}}
{{- if and $own .Values.rbac.create (not .Values.rbac.clusterRules) (not .Values.rbac.namespaceRules) -}}
  {{- fail (printf "reconcilers: %s is not one of %s. Correct it or, if it is your own, set rbac.clusterRules or rbac.namespaceRules" (first $own) $choices) -}}
{{- end -}}
{{- range $name, $_ := .Values.settings -}}
  {{- /* Only the image knows what the reconcilers of a team's own plug-in are called. */ -}}
  {{- if not (or $own (has $name $operator.settingsNames)) -}}
    {{- fail (printf "settings: %q is no reconciler. Choose from %s" $name (join ", " $operator.settingsNames)) -}}
  {{- end -}}
{{- end -}}
{{- range $operator.chosen -}}
  {{- range dig . "requiredSettings" list $operator.reconcilers -}}
    {{- /* TRIMTAB_SET in `envFrom` may hold it. */ -}}
    {{- if and (not $.Values.envFrom) (kindIs "invalid" (include "trimtab.setting" (dict "root" $ "path" .) | fromJson).value) -}}
      {{- fail (printf "settings.%s is required. Give its value, or {secretKeyRef: {name: SECRET, key: KEY}}" (join "." .)) -}}
    {{- end -}}
  {{- end -}}
  {{- range dig . "fixedSettings" list $operator.reconcilers -}}
    {{- $given := (include "trimtab.setting" (dict "root" $ "path" .path "default" .default) | fromJson).value -}}
    {{- if ne (toJson $given) (toJson .value) -}}
      {{- $name := join "." .path -}}
      {{- fail (printf "settings.%s decides what the operator may do, and this chart's roles are for %s. Set that, or make the chart again with `trimtab manifests chart --set %s=VALUE`" $name (toJson .value) $name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if ne (len .Values.shards) (toStrings .Values.shards | uniq | len) -}}
  {{- fail "shards: one is listed twice, as a number and as text. Remove one" -}}
{{- end -}}
{{- range .Values.shardable -}}
  {{- if or (not (has . $operator.chosen)) (hasKey (get $operator.reconcilers . | default dict) "shardable") -}}
    {{- fail (printf "shardable: %s is not one of your own in reconcilers. Remove it; the chart places the bundled ones itself" .) -}}
  {{- end -}}
{{- end -}}

{{- with $operator.webhooks -}}
  {{- $served := false -}}
  {{- range include "trimtab.deployments" $ | fromJsonArray }}{{ $served = or $served .servesWebhooks }}{{ end -}}
  {{- if not $served -}}
    {{- $holders := concat .plugins (ternary $operator.sources list .inSources) | join " and " -}}
    {{- fail (printf "reconcilers: the webhooks need a Deployment that loads %s. Run those, and shard all of them or none" $holders) -}}
  {{- end -}}
  {{- if has "--dry-run" $.Values.extraArgs -}}
    {{- fail "extraArgs: a dry run makes no certificates, so the webhooks of this release would refuse every write. Run `trimtab run --dry-run` outside the chart" -}}
  {{- end -}}
{{- end -}}

{{- $ports := dict "metrics" "8080" "health" "8081" -}}
{{- if $operator.webhooks }}{{ $_ := set $ports "webhooks" "9443" }}{{ end -}}
{{- range .Values.extraPorts -}}
  {{- $number := printf "%d%s" (int .containerPort) (.protocol | default "" | trimPrefix "TCP") -}}
  {{- if or (hasKey $ports .name) (has $number (values $ports)) -}}
    {{- fail (printf "extraPorts: the name %s or the port %d is taken. Choose another" .name (int .containerPort)) -}}
  {{- end -}}
  {{- $_ := set $ports .name $number -}}
{{- end -}}
{{- range .Values.extraContainers -}}
  {{- if eq (toString .name) $.Chart.Name -}}
    {{- fail (printf "extraContainers: %s is the operator's own container. Choose another name" .name) -}}
  {{- end -}}
{{- end -}}

{{- /* Given twice, these would part the process from its RBAC or its Lease. */ -}}
{{- $managed := dict "reconciler" "reconcilers" "set" "settings" "config" "settings" "namespace" "namespaces" "selector" "shards" -}}
{{- range list "id" "namespace" "lease-duration" "renew-deadline" "retry-period" -}}
  {{- $_ := set $managed (print "leader-election-" .) "leaderElection" -}}
{{- end -}}
{{- $_ := merge $managed (dict "metrics-bind-address" "its ports" "health-probe-bind-address" "its ports") -}}
{{- range list "name" "namespace" "bind-address" "cert-dir" -}}
  {{- if $operator.webhooks }}{{ $_ := set $managed (print "webhook-" .) "webhooks" }}{{ end -}}
{{- end -}}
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
