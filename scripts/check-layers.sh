#!/usr/bin/env bash
# Checks that each folder of src/ includes only itself and the folders below it. The linker cannot:
# it never sees what a header defines.
set -euo pipefail
cd "$(dirname "$0")/../src"

# A folder, and the beginnings of the paths that it may include.
declare -A allowed=(
  [model]=""
  [scheduler]="model/"
  [cel]="model/"
  [plugins]="model/ cel/ scheduler/"
  [codec]="model/ proto/"
  [config]="model/ scheduler/ plugins/ codec/"
  [kubeclient]="proto/ model/result.h model/text.h codec/document.h"
  [live]="model/ scheduler/ plugins/ codec/ config/ kubeclient/ proto/"
  [sim]="model/ scheduler/ plugins/ codec/ config/ proto/"
  [agent]="model/ kubeclient/ proto/ grpc"
  [record]="model/ scheduler/ plugins/ codec/ kubeclient/ live/ sim/ proto/"
  [replay]="model/ scheduler/ plugins/ codec/ config/ sim/ proto/"
  [explain]="model/ scheduler/ plugins/ codec/ config/ sim/"
  [cli]="model/ scheduler/ codec/ config/ kubeclient/ live/ sim/ record/ replay/ explain/"
)

status=0
while IFS=: read -r file line text; do
  folder=${file%%/*}
  header=${text#*[\"<]}
  header=${header%%[\">]*}
  if [[ ! -v allowed[$folder] ]]; then
    echo "src/$folder is not in the table of $0" >&2
    exit 1
  fi
  for prefix in "$folder/" ${allowed[$folder]}; do
    if [[ $header == "$prefix"* ]]; then continue 2; fi
  done
  echo "src/$file:$line: $folder may not include $header" >&2
  status=1
done < <(grep -rnE --include='*.cc' --include='*.h' '^#include ("|<grpc)' -- *)
exit "$status"
