#!/usr/bin/env bash
# Usage: assemble.sh BINARY_FOLDER ROOT
# Fills ROOT with the image's files: both programs, and what they need of this Debian system.
set -euo pipefail
umask 022

binaries=$1
root=$2
mkdir -p "$root"/{etc,usr/{bin,lib,lib64,share/doc/platoon},var/lib/dpkg/status.d}
install -d -m 1777 "$root/tmp"
ln -sfn usr/lib "$root/lib"
ln -sfn usr/lib64 "$root/lib64"

# Usage: take FILE
take() { install -D -m "$(stat -L -c %a "$1")" "$1" "$root$1"; }

# Usage: credit FILE
# Adds the licence of the file's package, and the record by which scanners know its version.
credit() {
  local real package
  real=$(realpath "$1")
  # dpkg knows some files by the path that they had before /usr was merged.
  package=$(dpkg-query -S "$real" 2>/dev/null || dpkg-query -S "${real#/usr}")
  dpkg-query -s "${package%%: *}" >"$root/var/lib/dpkg/status.d/${package%%:*}"
  take "/usr/share/doc/${package%%:*}/copyright"
}

install -s "$binaries"/{platoon,platoon-agent} "$root/usr/bin"
install -m 644 "$(dirname "$0")/../../LICENSE" "$root/usr/share/doc/platoon/copyright"

needed=$(ldd "$root"/usr/bin/* | awk '/not found/ { print > "/dev/stderr"; exit 1 }
  /^\t.*\/.* \(0x/ { print $(NF - 1) }' | sort -u)
mapfile -t libraries <<<"$needed"
# nvidia-smi, which the container runtime mounts, needs these parts of glibc as well.
libc=$(grep '/libc\.so' <<<"$needed")
libraries+=("${libc%/*}"/{libdl.so.2,libpthread.so.0,librt.so.1})
# iconv loads its reader of UTF-16 at run time, so ldd does not list it.
gconv=$(realpath "${libc%/*}")/gconv
libraries+=("$gconv"/{gconv-modules,UTF-16.so})
for library in "${libraries[@]}"; do
  take "$library"
  credit "$library"
done

# NVIDIA's runtime picks the folder for its libraries by debian_version.
for file in /etc/{debian_version,os-release,ssl/certs/ca-certificates.crt} \
  /usr/share/common-licenses/*; do
  take "$file"
done
mkdir -p "$root/usr/lib/ssl"
ln -sfn /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
printf '%s\n' root:x:0:0::/:/sbin/nologin platoon:x:65532:65532::/:/sbin/nologin >"$root/etc/passwd"
printf '%s\n' root:x:0: platoon:x:65532: >"$root/etc/group"
