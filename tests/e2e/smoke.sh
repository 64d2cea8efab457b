#!/usr/bin/env bash
# What needs a kubelet: the image starts under the chart's Pod spec, works, and goes on working through an upgrade and
# the loss of its leader. It uses a kind cluster and a kubeconfig of its own, and removes both.
set -euo pipefail
cd "$(dirname "$0")/../.."

for tool in docker kind kubectl helm; do
  command -v "$tool" >/dev/null || { echo "make e2e needs $tool on the PATH" >&2; exit 1; }
done

cluster="trimtab-e2e-$$"
scratch=$(mktemp -d)
export KUBECONFIG="$scratch/kubeconfig"

finish() {
  local status=$?
  if ((status)); then
    kubectl -n trimtab describe pods || true
    kubectl -n trimtab logs -l app.kubernetes.io/name=trimtab --prefix --tail=100 || true
  fi
  kind delete cluster --name "$cluster" || true
  rm -rf "$scratch"
  exit "$status"
}
trap finish EXIT

install() {
  helm upgrade --install trimtab helm/trimtab --namespace trimtab --wait --timeout 5m \
    --set "reconcilers={volume-overlay}" --set image.tag=e2e --set image.pullPolicy=Never "$@"
}

# Has the overlay name another ConfigMap, and waits until its target does too.
reconciles() {
  kubectl -n default patch volumeoverlay smoke --type=json \
    --patch "[{\"op\": \"replace\", \"path\": \"/spec/volumes/0/volume/configMap/name\", \"value\": \"$1\"}]"
  kubectl -n default wait deployment/smoke --timeout=60s \
    --for="jsonpath={.spec.template.spec.volumes[*].configMap.name}=$1"
}

docker build --tag trimtab:e2e .
kind create cluster --name "$cluster" --wait 3m
kind load docker-image trimtab:e2e --name "$cluster"
kubectl create namespace trimtab
kubectl label namespace trimtab pod-security.kubernetes.io/enforce=restricted

install
kubectl -n default apply -f tests/e2e/objects.yaml
reconciles installed

install --set logLevel=debug
reconciles upgraded

holder=$(kubectl -n trimtab get lease trimtab -o 'jsonpath={.spec.holderIdentity}')
kubectl -n trimtab delete pod "${holder%%_*}" --ignore-not-found
reconciles failed-over

restarts=$(kubectl -n trimtab get pods -o 'jsonpath={.items[*].status.containerStatuses[*].restartCount}')
if [[ $restarts == *[1-9]* ]]; then
  echo "a container restarted: $restarts" >&2
  exit 1
fi

helm uninstall trimtab --namespace trimtab --wait
kubectl -n default get volumeoverlay smoke
echo "The smoke test passed."
