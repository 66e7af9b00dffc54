#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET...]]
# Runs each target of test/fuzz under libFuzzer, ASan and UBSan, by default for 15 seconds. Needs
# clang and its runtime libraries. Corpora, logs and failing inputs stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-15}
targets=("${@:2}")
build=$PWD/build/fuzz

cmake -S . -B "$build" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG='-O0 -g1 -fsanitize=fuzzer-no-link' \
  -DPLATOON_SANITIZE=address,undefined -DPLATOON_AGENT=OFF -DPLATOON_FUZZ=ON >/dev/null
cmake --build "$build" --target platoon-fuzz --parallel "$(nproc)"

mkdir -p "$build/corpus" "$build/findings"
cd "$build/corpus"
env -u PLATOON_FUZZ_TARGET "$build/bin/platoon-fuzz" # Writes the seeds.
if ((${#targets[@]} == 0)); then targets=(*); fi

status=0
for target in "${targets[@]}"; do
  log=$build/findings/$target.log
  if PLATOON_FUZZ_TARGET=$target "$build/bin/platoon-fuzz" -max_total_time="$seconds" -timeout=30 \
    -print_funcs=0 -artifact_prefix="$build/findings/$target-" "$target" >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log")"
  else
    echo "$target: FAILED, see $log"
    status=1
  fi
done
exit "$status"
