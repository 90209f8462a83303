#!/usr/bin/env bash
# usage: plant.sh BUILD [--apply-only | NAME...]
# Plants each bug of this folder in a copy of the headers, and runs tests/seeded/queues_test.hip on
# it. Fails unless the test passes with no bug and fails with each.
set -euo pipefail
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
root=$here/../..
tree=$(realpath "$1")
shift
apply_only=false
if [[ ${1:-} == --apply-only ]]; then
  apply_only=true
  shift
fi
patches=("${@/%/.patch}")
(($#)) || mapfile -t patches < <(basename -a "$here"/*.patch)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Copies the headers afresh, and applies the patch if there is one.
plant() {
  rm -rf src
  mkdir src
  cp -r "$root/src/include" src/
  (($# == 0)) || patch --quiet --strip=1 --fuzz=0 --input="$here/$1"
}

build() {
  "$tree/bin/belfry" cc -O0 -w -Isrc/include "$root/tests/seeded/queues_test.hip" \
    "$tree/tests/CMakeFiles/test_main.dir/main.cpp.o" -o queues_test
}

if $apply_only; then
  for name in "${patches[@]}"; do plant "$name"; done
  echo "all ${#patches[@]} patches apply"
  exit
fi

plant
build
./queues_test >log 2>&1 || {
  cat log
  echo "the test fails with no bug planted"
  exit 1
}

survivors=0
for name in "${patches[@]}"; do
  plant "$name"
  build
  if ./queues_test >log 2>&1; then
    printf '%-30s SURVIVED\n' "${name%.patch}"
    survivors=$((survivors + 1))
  else
    printf '%-30s %s\n' "${name%.patch}" "$(grep -Eo -m 1 'seed [0-9]+ failed[^(]*|SIG[A-Z]+' log || tail -n 1 log)"
  fi
done
echo "$((${#patches[@]} - survivors)) of ${#patches[@]} planted bugs were caught"
((survivors == 0))
