#!/usr/bin/env bash
# Checks that each folder of src/ includes only itself and the folders below it. The linker cannot:
# it never sees what a header defines. Also checks that no folder grows too large to take in.
set -euo pipefail
cd "$(dirname "$0")/../src"

max_files=44

# A file's layer is the nearest folder around it that has a row here, and the row lists what it
# may include besides its own layer: a layer, a single header, or with a * all paths that begin so.
declare -A allowed=(
  [model]=""
  [cel]="model"
  [scheduler]="model scheduler/diagnosis/diagnosis.h"
  [scheduler/state]="model scheduler scheduler/diagnosis/diagnosis.h"
  [scheduler/index]="model scheduler scheduler/state"
  [scheduler/placement]="model scheduler scheduler/state scheduler/index"
  [scheduler/queue]="model scheduler scheduler/state scheduler/index scheduler/placement"
  [scheduler/diagnosis]="model scheduler scheduler/state scheduler/index scheduler/placement scheduler/queue"
  [scheduler/actions]="model scheduler scheduler/state scheduler/index scheduler/placement scheduler/queue scheduler/diagnosis"
  [scheduler/engine]="model scheduler*"
  [plugins]="model cel scheduler scheduler/state/cluster.h"
  [codec]="model proto/*"
  [config]="model scheduler plugins codec"
  [kubeclient]="proto/* model/check.h model/result.h model/text.h codec/document.h codec/json_text.h"
  [serve]="model kubeclient"
  [agent]="model kubeclient proto/* grpc* codec/document.h"
  [snapshot]="model scheduler plugins codec proto/*"
  [sim]="model scheduler plugins codec snapshot"
  [explain]="model scheduler plugins codec config snapshot sim"
  [live]="model scheduler scheduler/diagnosis/wording.h plugins codec config kubeclient serve snapshot sim explain proto/*"
  [record]="model cel scheduler plugins codec kubeclient snapshot live proto/*"
  [inquiry]="model scheduler codec config kubeclient snapshot sim explain live record"
  [replay/traces]="model codec"
  [replay]="model scheduler plugins codec config snapshot sim replay/traces proto/*"
  [replay/figures]="model scheduler codec replay replay/traces"
  [replay/page]="model scheduler plugins codec sim replay replay/figures"
  [replay/capacity]="model scheduler codec replay replay/figures replay/page"
  [console]="model scheduler codec kubeclient serve snapshot sim explain inquiry replay/racks.h"
  [cli]="model scheduler codec config kubeclient console snapshot sim explain live record inquiry replay*"
)

# Sets `layer` for a path below src/. It is empty if the table has no row for the path.
find_layer() {
  layer=$1
  until [[ -v allowed[$layer] ]]; do
    if [[ $layer != */* ]]; then
      layer=
      return
    fi
    layer=${layer%/*}
  done
}

status=0
while IFS=: read -r file line text; do
  header=${text#*[\"<]}
  header=${header%%[\">]*}
  find_layer "$file"
  own=$layer
  if [[ -z $own ]]; then
    echo "src/${file%/*} is not in the table of $0" >&2
    exit 1
  fi
  find_layer "$header"
  read -ra entries <<<"$own ${allowed[$own]//$'\n'/ }"
  for entry in "${entries[@]}"; do
    # shellcheck disable=SC2053 # An entry may be a pattern.
    if [[ $layer == "$entry" || $header == $entry ]]; then continue 2; fi
  done
  echo "src/$file:$line: $own may not include $header" >&2
  status=1
done < <(grep -rnE --include='*.cc' --include='*.h' '^#include ("|<grpc)' -- *)

while read -r files folder; do
  if ((files > max_files)); then
    echo "src/$folder has $files files, and at most $max_files are allowed: split it" >&2
    status=1
  fi
done < <(find -- * -type f -printf '%h\n' | sort | uniq -c)
exit "$status"
