#!/usr/bin/env bash
# Prints a folder that holds a Kubernetes control plane, fit for KUBEBUILDER_ASSETS.
# The programs come from KUBEBUILDER_ASSETS or PATH, else from conda-forge into a cache.
# If some are not to be had, it prints the folder of the others, says so and exits with 1.
set -euo pipefail

readonly version=1.34.3
readonly programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubectl)
readonly cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/platoon/kubernetes-$version
links=$(cd "$(dirname "$0")/.." && pwd)/build/control-plane

# Usage: locate PROGRAM SEARCH_PATH
locate() { PATH=$2 type -P "$1"; }

# Usage: holds_all SEARCH_PATH
holds_all() {
  local program
  for program in "${programs[@]}"; do locate "$program" "$1" >/dev/null || return 1; done
}

fetch() {
  local tool found=
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    found=yes
    echo "Fetching Kubernetes $version from conda-forge with $tool into $cache" >&2
    rm -rf "$cache"
    if "$tool" create -q -y -p "$cache" --override-channels -c conda-forge \
      "kubernetes-server=$version" "kubernetes-client=$version" etcd >&2; then
      touch "$cache/complete"
      return
    fi
    rm -rf "$cache"
    why="$tool could not fetch them"
  done
  [[ -n $found ]] || why="there is no micromamba, mamba or conda to fetch them with"
}

why="conda-forge's packages lack them"
given=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}
search=$given$PATH
if ! holds_all "$search"; then
  [[ -e $cache/complete ]] || fetch
  # Ahead of PATH, so that a stray kubectl of another release is not mixed in.
  search=$given$cache/bin:$PATH
fi

mkdir -p "$links"
missing=()
for program in "${programs[@]}"; do
  if path=$(locate "$program" "$search"); then
    [[ $path -ef $links/$program ]] || ln -sfn "$(realpath -s "$path")" "$links/$program"
  else
    rm -f "$links/$program"
    missing+=("$program")
  fi
done
echo "$links"
if ((${#missing[@]} > 0)); then
  echo "Not in KUBEBUILDER_ASSETS or PATH: ${missing[*]}; and $why." >&2
  exit 1
fi
