#!/usr/bin/env bash
# Usage: bench.sh BUILD_FOLDER [Google Benchmark flag]...
# Runs every program that bench/ builds.
set -euo pipefail

build=$1
shift
mapfile -t programs < <(ninja -C "$build" -t query bench/all | awk '$1 ~ /^bin\// { print $1 }')
if ((${#programs[@]} == 0)); then
  echo "bench/ builds no program." >&2
  exit 1
fi
for program in "${programs[@]}"; do "$build/$program" "$@"; done
