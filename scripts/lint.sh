#!/usr/bin/env bash
# Usage: lint.sh BUILD_FOLDER [JOBS]
# Runs all static checks, the quick ones first. The folder must be configured with the tests on.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."

scripts/format.sh --dry-run --Werror
shellcheck -x scripts/*.sh .ci/run deploy/image/build.sh examples/checkpoint/train.sh
scripts/check-layers.sh
scripts/check-pages.sh

ninja -C "$build" -t targets all | awk -F: '$1 ~ /^generated\/.*\.h$/ { print $1 }' |
  xargs -r ninja -C "$build"
jq -r --arg generated "$build/generated/" '.[].file | select(startswith($generated) | not)' \
  "$build/compile_commands.json" | sort -u |
  xargs -d '\n' -n 1 -P "${2:-$(nproc)}" scripts/tidy.sh "$build"
echo "Lint is clean."
