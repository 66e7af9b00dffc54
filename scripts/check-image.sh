#!/usr/bin/env bash
# Usage: check-image.sh BINARY_FOLDER
# Runs both programs in a chroot of the image's files, as a pod of a control plane on loopback.
# It needs no container engine, but root or user namespaces.
set -euo pipefail
binaries=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cluster.sh
source scripts/cluster.sh

programs=$(scripts/control-plane.sh)
start_cluster "$programs"
root=$work/root
deploy/image/assemble.sh "$binaries" "$root"
echo "The image's files take $(du -sm "$root" | cut -f1) MiB."

# What a kubelet adds.
account=$root/var/run/secrets/kubernetes.io/serviceaccount
install -D -m 644 "$work/certs/apiserver.crt" "$account/ca.crt"
cut -d, -f1 "$work/tokens.csv" | install -m 644 /dev/stdin "$account/token"
echo '127.0.0.1 kubernetes.default.svc' | install -m 644 /dev/stdin "$root/etc/hosts"
server=$(kube config view -o 'jsonpath={.clusters[0].cluster.server}')
inside=(env -i KUBERNETES_SERVICE_HOST=kubernetes.default.svc
  "KUBERNETES_SERVICE_PORT=${server##*:}")
if ((EUID == 0)); then
  inside+=("$(command -v chroot)" --userspec=65532:65532 "$root")
else
  inside+=("$(command -v unshare)" --map-user=65532 --map-group=65532 "--root=$root")
fi

iconv -t UTF-16 examples/demo/packing/nodes.yaml |
  "${inside[@]}" /usr/bin/platoon simulate - -o yaml >/dev/null
echo "platoon read a file in UTF-16."

all_bound() { [[ $(kube get pods -o name --field-selector spec.nodeName!= | wc -l) == 12 ]]; }

kube create --validate=false -f examples/demo/packing >/dev/null
start platoon "${inside[@]}" /usr/bin/platoon run --listen 127.0.0.1:0
wait_until "platoon has bound the pods" all_bound
echo "platoon took the Lease and bound 12 pods."

# With no GPU tool in the image, the agent withdraws the node's report.
kube annotate node gpu-01 'platoon.sched/gpus-in-use={}' >/dev/null
start agent "${inside[@]}" /usr/bin/platoon-agent --node gpu-01 --pod-resources-socket /absent
wait_until "the agent has patched its node" grep -q "removed platoon.sched" "$work/agent.log"
echo "platoon-agent patched its node."
