#!/bin/sh
# Counts steps in place of training. It saves its work now and then, and at once on notice.
set -eu
: "${STATE:=/state/step}" "${NOTICE:=/notice/evict-at}" "${STEPS:=86400}" "${SAVE_EVERY:=1800}"

save() {
  echo "$step" >"$STATE.new"
  mv "$STATE.new" "$STATE"
  # Optional: platoon then knows what an eviction would cost, and ends a notice early.
  kubectl annotate --overwrite pod "$POD" \
    "platoon.sched/last-checkpoint=$(date -u +%Y-%m-%dT%H:%M:%SZ)" || true
}

step=$(cat "$STATE" 2>/dev/null || echo 0)
answered=
while [ "$step" -lt "$STEPS" ]; do
  sleep 1
  step=$((step + 1))
  # The file is empty until there is a notice, and again if that is taken back.
  notice=$(cat "$NOTICE")
  if { [ -n "$notice" ] && [ "$notice" != "$answered" ]; } || [ $((step % SAVE_EVERY)) -eq 0 ]; then
    save
    answered=$notice
  fi
done
