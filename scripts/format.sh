#!/usr/bin/env bash
# Usage: format.sh CLANG_FORMAT_FLAG...
# Runs clang-format on all C++ sources.
set -euo pipefail
cd "$(dirname "$0")/.."

find . \( -path ./build -o -name '.?*' \) -prune -o \( -name '*.cc' -o -name '*.h' \) -print0 |
  xargs -0 clang-format "$@"
