#!/usr/bin/env bash
# usage: sweep.sh BUILD SEEDS FATAL_RUNS
# Runs the conformance suite as a job of processes: for SEEDS seeds with tiny queues and delays, and
# FATAL_RUNS times under each fatal fault. The seed also picks the job's shape and the fault's place.
set -euo pipefail
bin=$1/bin
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Sets `status`.
run() {
  local seed=$1 transports=(rc dc) waves=(32 64) links=(infiniband roce)
  shift
  command=("$bin/belfry" run -n $((2 + seed % 3 / 2)) --timeout 250 --seed "$seed"
    --transport "${transports[seed % 2]}" --wave "${waves[seed / 2 % 2]}"
    --sim-link "${links[seed / 4 % 2]}" "--queue-order=$((seed % 5 == 0))"
    --fault "tiny-queues,delay" "$@" "$bin/conformance")
  status=0
  "${command[@]}" >"$log" 2>&1 || status=$?
}

fail() {
  grep -E -A 3 '^belfry:|ERROR' "$log" | head -n 40 || true
  echo "$1 (status $status): ${command[*]}"
  exit 1
}

for ((seed = 1; seed <= $2; ++seed)); do
  if ((seed % 7 == 0)); then run "$seed" --fault wrap; else run "$seed"; fi
  if ((status != 0)) || grep -q 'does not fix this run' "$log"; then fail "seed $seed failed"; fi
done
echo "the conformance suite passed $2 seeds"

# A fault, the job's status, and its message.
while read -r fault wanted message; do
  for ((seed = 1; seed <= $3; ++seed)); do
    run "$seed" --fault "$fault:pe=1:wqe=$((seed * seed * 37 % 5000))"
    if ((status != wanted)) || [[ $(grep -v '^belfry: warning' "$log" | grep '^belfry:') != *"$message"* ]]; then
      fail "$fault did not end the job with '$message'"
    fi
  done
  echo "$fault ended $3 runs with '$message'"
done <<'END'
error:local-protection 1 (syndrome 0x04): the error was injected
error:retries-exceeded 1 (syndrome 0x15): the error was injected
link-down 1 is down
revoke 1 was revoked
kill 137 PE 1 was killed by SIGKILL
END
