#!/usr/bin/env bash
# Usage: test.sh BUILD_FOLDER [JOBS [CTEST_FLAG...]]
# Runs the tests of a build with a real control plane, and ends by saying what was skipped and why.
set -euo pipefail

build=$1
if ! KUBEBUILDER_ASSETS=$("$(dirname "$0")/control-plane.sh" --tools) && [[ ${CI:-} == true ]]; then
  echo "With CI=true the live tests may not be skipped." >&2
  exit 1
fi
export KUBEBUILDER_ASSETS

status=0
ctest --test-dir "$build" -j "${2:-$(nproc)}" --output-on-failure --no-tests=error "${@:3}" ||
  status=$?

# GoogleTest prints "FILE:LINE: Skipped", and the reason on the next line.
awk '
  reason_follows { count[$0 == "" ? "no reason given" : $0]++ }
  { reason_follows = /:[0-9]+: Skipped$/ }
  END {
    for (reason in count) { printf "Skipped %d test(s): %s\n", count[reason], reason; any = 1 }
    if (!any) print "No test was skipped."
  }' "$build/Testing/Temporary/LastTest.log"
exit "$status"
