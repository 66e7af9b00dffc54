#!/usr/bin/env bash
# Usage: control-plane.sh [--tools | VERSION]
# Prints a folder that holds a Kubernetes control plane, fit for KUBEBUILDER_ASSETS.
# The programs come from KUBEBUILDER_ASSETS or PATH, else from conda-forge into a cache.
# With a version, such as 1.30.3, they are always conda-forge's of that release.
# If some are not to be had, it prints the folder of the others, says so and exits with 1.
# With --tools or CI=true it also fetches helm, prometheus and promtool, for the tests of the chart.
# Those tests say what they miss, so the tools never change the exit status.
set -euo pipefail

version=1.34.3
[[ ${1:-} != [0-9]* ]] || version=$1
readonly version
readonly programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubectl)
readonly packages=("kubernetes-server=$version" "kubernetes-client=$version" etcd)
readonly tools=(helm prometheus promtool)
readonly caches=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/platoon
readonly cache=$caches/kubernetes-$version
links=$(cd "$(dirname "$0")/.." && pwd)/build/control-plane

# Usage: locate PROGRAM SEARCH_PATH
locate() { PATH=$2 type -P "$1"; }

# Usage: holds_all SEARCH_PATH PROGRAM...
holds_all() {
  local program
  for program in "${@:2}"; do locate "$program" "$1" >/dev/null || return 1; done
}

# Usage: fetch FOLDER PACKAGE...
fetch() {
  local tool found=
  [[ ! -e $1/complete ]] || return 0
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    found=yes
    echo "Fetching ${*:2} from conda-forge with $tool into $1" >&2
    rm -rf "$1"
    if "$tool" create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2; then
      touch "$1/complete"
      return
    fi
    rm -rf "$1"
    why="$tool could not fetch them"
  done
  [[ -n $found ]] || why="there is no micromamba, mamba or conda to fetch them with"
}

# conda-forge's prometheus may come without promtool. Debian's has it, and is only unpacked, since
# installing it would start a server.
unpack_promtool() (
  command -v apt-get >/dev/null || exit 0
  echo "Unpacking promtool from Debian's prometheus into $caches/promtool" >&2
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" && apt-get -qq download prometheus && dpkg-deb --extract ./*.deb . &&
    install -D usr/bin/promtool "$caches/promtool/bin/promtool"
)

# Usage: link_all SEARCH_PATH PROGRAM...
# Prints those that are not to be found.
link_all() {
  local program path
  for program in "${@:2}"; do
    if path=$(locate "$program" "$1"); then
      [[ $path -ef $links/$program ]] || ln -sfn "$(realpath -s "$path")" "$links/$program"
    else
      rm -f "$links/$program"
      printf ' %s' "$program"
    fi
  done
}

why="conda-forge's packages lack them"
if [[ ${1:-} == [0-9]* ]]; then
  fetch "$cache" "${packages[@]}"
  holds_all "$cache/bin" "${programs[@]}" || {
    echo "No programs of Kubernetes $version: $why." >&2
    exit 1
  }
  echo "$cache/bin"
  exit
fi

mkdir -p "$links"
given=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}

search=$given$PATH:$caches/helm/bin:$caches/prometheus/bin:$caches/promtool/bin
if [[ ${1:-} == --tools || ${CI:-} == true ]]; then
  holds_all "$search" helm || fetch "$caches/helm" kubernetes-helm
  holds_all "$search" prometheus || fetch "$caches/prometheus" prometheus
  holds_all "$search" promtool || unpack_promtool >&2 || true
fi
link_all "$search" "${tools[@]}" >/dev/null

why="conda-forge's packages lack them"
search=$given$PATH
if ! holds_all "$search" "${programs[@]}"; then
  fetch "$cache" "${packages[@]}"
  # Ahead of PATH, so that a stray kubectl of another release is not mixed in.
  search=$given$cache/bin:$PATH
fi
missing=$(link_all "$search" "${programs[@]}")
echo "$links"
if [[ -n $missing ]]; then
  echo "Not in KUBEBUILDER_ASSETS or PATH:$missing; and $why." >&2
  exit 1
fi
