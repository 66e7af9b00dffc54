#!/usr/bin/env bash
# Checks the JavaScript of the console and of the report with ESLint, and its JSDoc types with tsc.
set -euo pipefail
cd "$(dirname "$0")/.."

# Only Debian's own Node.js looks for Debian's modules by itself.
export NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs
for page in src/*/page; do
  eslint --format unix --max-warnings 0 "$page"
  tsc --project "$page"
done
