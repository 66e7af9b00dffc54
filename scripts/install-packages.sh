#!/usr/bin/env bash
# Usage: install-packages.sh SECTION...
# Installs the packages of those sections of packages.txt that are missing.
set -euo pipefail

list=$(dirname "$0")/packages.txt
mapfile -t wanted < <(awk -v sections=" $* " '
  /^\[/ { on = index(sections, " " substr($1, 2, length($1) - 2) " "); next }
  on && NF && !/^#/ { print $1 }' "$list")

if [[ -n ${PLATOON_SKIP_PACKAGES:-} ]]; then exit 0; fi
if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get, so nothing is installed for you. If the next step fails," >&2
  echo "install its equivalents of these Debian packages: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null || true)
  [[ " $status" == *" installed "* ]] || missing+=("$package")
done
if ((${#missing[@]} == 0)); then exit 0; fi

give_up() {
  echo "$1 Install these, or set PLATOON_SKIP_PACKAGES=1 to go on without: ${missing[*]}" >&2
  exit 1
}

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
  command -v sudo >/dev/null || give_up "Packages are missing, and there is no sudo."
  apt=(sudo "${apt[@]}")
fi

echo "Installing ${missing[*]}" >&2
# One broken third-party source fails the update, yet Debian's own lists may be fine.
"${apt[@]}" update >&2 || true
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 || give_up "apt-get failed."
