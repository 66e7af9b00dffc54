#!/usr/bin/env bash
# Usage: build.sh BINARY_FOLDER ARCHIVE
# Writes the image as an OCI archive: both programs, and what they need of this Debian system.
# The same programs and packages give the same bytes. It needs neither root nor a daemon.
set -euo pipefail
umask 022
export LC_ALL=C

binaries=$1
archive=$2
source=$(dirname "$0")/../..
version=$(awk '$1 == "appVersion:" { print $2 }' "$source/deploy/helm/platoon/Chart.yaml")
name=localhost/platoon:$version
time=@${SOURCE_DATE_EPOCH:-0}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

mkdir -p "$root"/{etc/ssl/certs,usr/{bin,lib/ssl,lib64,share/doc/platoon},var/lib/dpkg/status.d}
install -d -m 1777 "$root/tmp"
ln -s usr/lib "$root/lib"
ln -s usr/lib64 "$root/lib64"

# Usage: take FILE...
take() { cp --parents --dereference --no-preserve=mode "$@" "$root"; }

install -s "$binaries"/{platoon,platoon-agent} "$root/usr/bin"
install -m 644 "$source/LICENSE" "$root/usr/share/doc/platoon/copyright"

needed=$(env -u LD_LIBRARY_PATH -u LD_PRELOAD ldd "$root"/usr/bin/* |
  awk '/not found/ { print > "/dev/stderr"; exit 1 } /^\t.*\/.* \(0x/ { print $(NF - 1) }' | sort -u)
mapfile -t libraries <<<"$needed"
# nvidia-smi, which the container runtime mounts, needs these parts of glibc as well.
libc=$(grep '/libc\.so' <<<"$needed")
libraries+=("${libc%/*}"/{libdl.so.2,libpthread.so.0,librt.so.1})
# iconv loads its reader of UTF-16 at run time, so ldd does not list it.
gconv=$(realpath "${libc%/*}")/gconv
libraries+=("$gconv"/{gconv-modules,UTF-16.so})
for library in "${libraries[@]}"; do
  install -D -m "$(stat -L -c %a "$library")" "$library" "$root$library"
done

# Debian's authorities alone: this machine's bundle may hold private ones too.
cat /usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
ln -s /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"

# Each package's licence, and the record by which scanners know its version. dpkg knows some files
# by the path that they had before /usr was merged, so the pattern leaves that out.
packages=$(realpath "${libraries[@]}" | sed 's|^/usr||; s|^|*|' | xargs -d '\n' dpkg-query -S |
  sed 's/: .*//' | sort -u)
# The console's two libraries are compiled in.
for package in $packages ca-certificates libjs-chart.js node-preact; do
  dpkg-query -s "$package" >"$root/var/lib/dpkg/status.d/${package%:*}"
  take "/usr/share/doc/${package%:*}/copyright"
done

# NVIDIA's runtime picks the folder for its libraries by debian_version.
take /etc/{debian_version,os-release} /usr/share/common-licenses/*
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
printf '%s\n' root:x:0:0::/:/sbin/nologin platoon:x:65532:65532::/:/sbin/nologin >"$root/etc/passwd"
printf '%s\n' root:x:0: platoon:x:65532: >"$root/etc/group"

# Usage: pack FOLDER FILE
pack() {
  (cd "$1" && tar --create --format=gnu --sort=name "--mtime=$time" --owner=0 --group=0 \
    --numeric-owner --mode=u+w,go+rX,a-s -- *) >"$2"
}

pack "$root" "$work/layer.tar"
image=$work/layout:$name
umoci init --layout "$work/layout"
umoci new --image "$image"
created=$(date -u -d "$time" +%FT%TZ)
umoci raw add-layer --image "$image" --history.created "$created" \
  --history.created_by 'make image' "$work/layer.tar"
umoci config --image "$image" --no-history --created "$created" \
  --config.user 65532:65532 --config.entrypoint /usr/bin/platoon --config.cmd run \
  --config.env PATH=/usr/bin --config.exposedports 10261/tcp --config.exposedports 10262/tcp \
  --config.label "org.opencontainers.image.version=$version"
umoci gc --layout "$work/layout"
pack "$work/layout" "$archive"
echo "$archive holds $name@$(grep -o 'sha256:[0-9a-f]*' "$work/layout/index.json")"
