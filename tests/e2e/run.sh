#!/usr/bin/env bash
# What needs a kubelet. README.md beside this file says how to choose the cluster.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH="$PWD/.venv/bin:$PATH"
unset "${!KUBERNETES_@}" "${!HELM_KUBE@}"

scratch=$(mktemp -d)
image=${E2E_IMAGE:-trimtab:e2e}
export KUBECONFIG=${E2E_KUBECONFIG:-$scratch/kubeconfig} # never the one that the caller happens to have
cluster='' writer=''

finish() {
  local status=$?
  [[ -z $writer ]] || kill "$writer" || true
  if ((status)) && [[ -e $KUBECONFIG ]]; then
    kubectl -n e2e-operators describe pods || true
    kubectl -n e2e-operators logs -l app.kubernetes.io/name --prefix --tail=100 || true
  fi
  [[ -z $cluster ]] || kind delete cluster --name "$cluster" || true
  rm -rf "$scratch"
  exit "$status"
}
trap finish EXIT

step() { echo "== $*"; }
fail() { echo "$*" >&2; exit 1; }
operators() { kubectl -n e2e-operators "$@"; }
objects() { kubectl -n e2e-objects "$@"; }

install() { # RELEASE CHART [FLAGS]
  helm upgrade --install "$@" --namespace e2e-operators --wait --timeout 15m --values "${E2E_VALUES:-/dev/null}" \
    --set "image.repository=${image%:*},image.tag=${image##*:}" >/dev/null
}

install_trimtab() { install trimtab helm/trimtab --set 'reconcilers={volume-overlay}' "$@"; }
install_jobs() { install jobs "$scratch/chart" --values tests/e2e/jobs-values.yaml "$@"; }

point_overlay_at() {
  objects patch volumeoverlay smoke --type=json \
    --patch "[{\"op\": \"replace\", \"path\": \"/spec/volumes/0/volume/configMap/name\", \"value\": \"$1\"}]" >/dev/null
}

reconciles() {
  point_overlay_at "$1"
  objects wait deployment/smoke --timeout=5m --for="jsonpath={.spec.template.spec.volumes[*].configMap.name}=$1"
}

# It needs conversion, defaulting and validation.
write_through_v1() {
  objects patch scheduledjobs.v1.batch.example.com smoke --type=merge \
    --patch "{\"spec\": {\"failedJobsHistoryLimit\": ${1//[^0-9]/}}}" 2>&1 | grep -q patched
}

while_writing() { # WRITE COMMAND...
  local write=$1 count
  shift
  rm -f "$scratch/stop"
  (
    for ((count = 1; count < 5000; count++)); do
      [[ ! -e $scratch/stop ]] || { echo "$count writes, and none failed"; exit; }
      "$write" "change-$count" || fail "write $count failed"
      sleep 1
    done
  ) &
  writer=$!
  "$@"
  touch "$scratch/stop"
  wait "$writer"
  writer=''
}

if [[ -z ${E2E_KUBECONFIG:-} ]]; then
  for tool in docker kind; do
    command -v "$tool" >/dev/null || fail "make e2e needs $tool on the PATH, or a cluster named by E2E_KUBECONFIG"
  done
  docker build --tag "$image" .
  cluster="trimtab-e2e-$$"
  kind create cluster --name "$cluster" --wait 3m
  kind load docker-image "$image" --name "$cluster"
fi
kubectl create namespace e2e-operators
kubectl create namespace e2e-objects
kubectl label namespace e2e-operators pod-security.kubernetes.io/enforce=restricted

step "install, and reconcile"
install_trimtab
objects apply -f tests/e2e/overlay.yaml
reconciles installed

step "scrape, ask why, and check the user"
leader=$(operators get lease trimtab -o 'jsonpath={.spec.holderIdentity}')
leader=${leader%%_*}
kubectl get --raw "/api/v1/namespaces/e2e-operators/pods/$leader:8080/proxy/metrics" |
  grep -E '^controller_runtime_reconcile_total\{.*result="success"\} [1-9]'
operators exec "$leader" -- trimtab why deployment/smoke -n e2e-objects | grep 'woken by'
[[ $(operators exec "$leader" -- sh -c 'echo "$(id -u):$(id -g)"') == 65532:65532 ]] || fail "it runs as another user"

step "fail over"
operators delete pod "$leader"
reconciles failed-over
operators rollout status deployment/trimtab --timeout=10m

step "upgrade under changes"
while_writing point_overlay_at install_trimtab --set logLevel=debug
reconciles upgraded

step "uninstall"
no_restarts() {
  [[ $(operators get pods -o 'jsonpath={..restartCount}') != *[1-9]* ]] || fail "a container has restarted"
}
no_restarts
helm uninstall trimtab --namespace e2e-operators --wait
objects get volumeoverlay smoke

step "an operator's own chart, with webhooks through a Service"
# The example comes in a ConfigMap, so that one image serves for all.
PYTHONPATH=examples trimtab manifests chart scheduled_job --name jobs --output "$scratch/chart"
python -m zipfile --create "$scratch/code.zip" examples/scheduled_job "$(python -c 'import cronsim; print(cronsim.__path__[0])')"
operators create configmap code --from-file "$scratch/code.zip"
install_jobs
sed "s|IMAGE|$image|" tests/e2e/scheduled-job.yaml | objects apply -f -
objects wait scheduledjob/smoke --timeout=5m --for=condition=Ready
[[ $(objects get scheduledjob smoke -o 'jsonpath={.spec.schedule.minute} {..restartPolicy}') == '* OnFailure' ]] ||
  fail "it was not converted and defaulted"
refusal=$(objects patch scheduledjob smoke --type=merge --patch '{"spec": {"timeZone": "Mars"}}' 2>&1) && fail "not refused"
grep spec.timeZone <<<"$refusal"
objects wait scheduledjob/smoke --timeout=5m --for='jsonpath={.status.lastScheduleTime}'
objects patch scheduledjob smoke --type=merge --patch '{"spec": {"suspend": true}}'
objects wait jobs --all --timeout=5m --for=condition=Complete

step "its upgrade fails no write"
while_writing write_through_v1 install_jobs --set logLevel=debug
no_restarts
objects delete scheduledjob smoke
helm uninstall jobs --namespace e2e-operators --wait

step "exec and logs"
python tests/e2e/streams.py "$KUBECONFIG" "$image"

kubectl delete namespace e2e-operators e2e-objects --wait=false
kubectl delete crd volumeoverlays.trimtab.dev scheduledjobs.batch.example.com
echo "The end-to-end test has passed."
