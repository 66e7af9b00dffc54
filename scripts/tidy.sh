#!/usr/bin/env bash
# Usage: tidy.sh BUILD_FOLDER SOURCE
# Runs clang-tidy on one file, unless it has passed before with the same headers, flags and checks.
set -euo pipefail

build=$1
source=$(realpath -s "$2")
root=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/platoon/clang-tidy

command=$(jq -er --arg file "$source" 'first(.[] | select(.file == $file)).command' \
  "$build/compile_commands.json")
command=${command% -o *}

# Comments and macros are checked too, so the key is of the files as they are. Without the
# checkout's path, every clone shares the cache.
key=$({
  clang-tidy --version | grep -i version
  cat "$root/.clang-tidy" "$0"
  echo "$command"
  cd "$build"
  eval "$command -M -MT '' \"\$source\"" | sed -e '1s/^://' -e 's/\\$//' | xargs cat
} | LC_ALL=C sed "s|$root||g" | sha256sum)
stamp=$cache/${key%% *}
if [[ -e $stamp ]]; then exit 0; fi

echo "clang-tidy ${source#"$root"/}"
if ! output=$(clang-tidy -p "$build" --quiet --extra-arg=-Wno-unknown-warning-option \
  "$source" 2>&1); then
  echo "$output" >&2
  exit 1
fi
mkdir -p "$cache"
touch "$stamp"
