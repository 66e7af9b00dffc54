#!/usr/bin/env bash
# Usage: differential.sh [VERDICTS [VERSION...]]
# Compares platoon with each release's kube-scheduler, first with the default feature gates and then
# with those on scheduling on. By default it takes the oldest and the newest that conda-forge has.
set -euo pipefail
cd "$(dirname "$0")/.."

export PLATOON_VERDICTS=${1:-5000}
versions=("${@:2}")
((${#versions[@]})) || versions=(1.30.3 1.34.3)

status=0
for version in "${versions[@]}"; do
  assets=$(scripts/control-plane.sh "$version")
  for gates in 0 1; do
    echo "== Kubernetes $version, PLATOON_GATES=$gates"
    KUBEBUILDER_ASSETS=$assets PLATOON_GATES=$gates build/bin/differential_test --gtest_brief=1 ||
      status=1
  done
done
exit "$status"
