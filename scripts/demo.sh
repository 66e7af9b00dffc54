#!/usr/bin/env bash
# Usage: demo.sh PLATOON_BINARY [--offline]
# Gives the same pods to kube-scheduler and to platoon on a throwaway control plane, and prints
# what each did with them. Every figure is read back from the API server.
set -euo pipefail

platoon=$(realpath "${1:?usage: demo.sh PLATOON_BINARY [--offline]}")
cd "$(dirname "$0")/.."
# shellcheck source=scripts/cluster.sh
source scripts/cluster.sh

readonly stories=examples/demo
readonly deadlock_title="1. Two jobs of 8 nodes each arrive interleaved on 10 nodes."
readonly packing_title="2. Twelve pods of 1 GPU each arrive on 16 nodes of 8 GPUs."
declare -A result # By "scheduler,row".

# Prints the pods that match kubectl's flags: node, reason and GPUs, with commas between.
pods() {
  local row='{.spec.nodeName},{.status.conditions[?(@.type=="PodScheduled")].reason},'
  row+='{.spec.containers[0].resources.limits.nvidia\.com/gpu}'
  kube get pods "$@" -o "jsonpath={range .items[*]}$row{\"\\n\"}{end}"
}

count_bound() { pods "$@" | awk -F, '$1 { n++ } END { printf "%d of %d\n", n, NR }'; }
all_bound() { pods "$@" | awk -F, '!$1 { exit 1 }'; }
settled() { pods | awk -F, '!$1 && $2 != "Unschedulable" { exit 1 }'; }
remove() { kube delete "$@" --grace-period 0 --force --wait=false >/dev/null 2>&1; }

# Usage: submit SCHEDULER FILE
submit() {
  local name=${1/kube-/default-}
  sed "s/schedulerName: platoon/schedulerName: $name/" "$2" |
    kube create --validate=false -f - >/dev/null
}

# Returns once the scheduler has bound a pod, so that it sees the story's pods as they arrive.
start_scheduler() {
  if [[ $1 == platoon ]]; then
    start platoon "$platoon" run --kubeconfig "$work/kubeconfig" --leader-elect=false \
      --listen "127.0.0.1:$(free_ports)"
  else
    start kube-scheduler "$assets/kube-scheduler" --kubeconfig "$work/kubeconfig" \
      --leader-elect=false --secure-port 0
  fi
  submit "$1" - <<EOF
apiVersion: v1
kind: Pod
metadata: {name: probe}
spec: {schedulerName: platoon, containers: [{name: main, image: probe}]}
EOF
  wait_until "$1 is ready" all_bound
  remove pod probe
}

measure_deadlock() {
  local job other
  for job in a b; do result[$1,$job]=$(count_bound -l job=$job); done
  result[$1,then]="deadlock"
  # A job can run, and so finish, only with all its pods.
  for job in a b; do
    all_bound -l job=$job || continue
    other=$(tr ab ba <<<$job)
    remove pods -l job=$job
    wait_until "job $other is bound" all_bound -l "job=$other"
    result[$1,then]="$job ends, $other gets $(count_bound -l "job=$other")"
    break
  done
}

measure_packing() {
  local used free fragmentation
  kube get nodes -o 'jsonpath={range .items[*]}{.metadata.name},{.status.allocatable.nvidia\.com/gpu}{"\n"}{end}' >"$work/nodes"
  read -r used free fragmentation < <(pods | LC_ALL=C awk -F, '
    NR == FNR { size[$1] = $2; nodes++; next }
    $1 { allocated += $3; if (!seen[$1]++) { used++; gpus += size[$1] } }
    END { print used + 0, nodes - used, gpus ? 1 - allocated / gpus : 0 }' "$work/nodes" -)
  result[$1,used]=$used
  result[$1,free]=$free
  result[$1,fragmentation]=$fragmentation
}

# Usage: play STORY TITLE
play() {
  printf '\n%s\n\n' "$2"
  kube create --validate=false -f "$stories/$1/nodes.yaml" >/dev/null
  local scheduler
  for scheduler in kube-scheduler platoon; do
    start_scheduler $scheduler
    submit $scheduler "$stories/$1/pods.yaml"
    wait_until "$scheduler has judged every pod" settled
    "measure_$1" $scheduler
    stop_newest
    remove pods --all
  done
  remove nodes --all
  printf '   %-20s %-18s %s\n' "" kube-scheduler platoon
}

# Usage: row LABEL KEY
row() { printf '   %-20s %-18s %s\n' "$1" "${result[kube-scheduler,$2]}" "${result[platoon,$2]}"; }

offline() {
  echo "Running offline with 'platoon simulate' on the snapshots in $stories."
  printf '\n%s\n\n' "$deadlock_title"
  "$platoon" simulate $stories/deadlock
  printf '\n%s\n\n' "$packing_title"
  "$platoon" simulate $stories/packing
}

if [[ ${2:-} == --offline ]]; then
  offline
elif ! programs=$(scripts/control-plane.sh); then
  echo "There is no control plane to be had, so kube-scheduler cannot be shown beside platoon."
  offline
else
  echo "Starting etcd and kube-apiserver on loopback. Both schedulers have their default settings."
  start_cluster "$programs"

  play deadlock "$deadlock_title"
  row "pods bound, job a" a
  row "pods bound, job b" b
  row "then" "then"

  play packing "$packing_title"
  row "nodes in use" used
  row "whole nodes free" free
  row "fragmentation" fragmentation
  printf '\nFragmentation is the share of idle GPUs on the nodes in use. Cleaning up.\n'
fi
