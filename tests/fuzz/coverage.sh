#!/usr/bin/env bash
# usage: coverage.sh BUILD JOBS
# Runs the fuzz targets as CI does, and then the unit tests. Fails unless they reach over 95% of the
# lines of each part.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

builder=(src/include/belfry/detail/queue/build.hpp)
decoder=(hal/nic/soft/decoder.cpp)
model=(sim/model/*.cpp hal/nic/soft/{atomic_unit,cqe_writer,ring_reader}.cpp)

counts=$build/counts
rm -rf "$counts"
LLVM_PROFILE_FILE=$counts/fuzz-%p.profraw ctest --test-dir "$build" --parallel "$2" \
  --output-on-failure --no-tests=error -R '^fuzz_(hex|operations|ring|vnic)$'
LLVM_PROFILE_FILE=$counts/unit-%p.profraw "$build/bin/covering_tests"
llvm-profdata-19 merge "$counts"/fuzz-*.profraw -o "$counts/fuzzers"
llvm-profdata-19 merge "$counts"/*.profraw -o "$counts/all"
programs=("$build/bin/covering_tests" "-object=$build"/bin/fuzz_{hex,operations,ring,vnic}
  "-path-equivalence=/belfry-source,$PWD") # The library's name for the tree; the preset gives it to all.

# Prints how many of the files' lines a profile has reached, and how many there are.
lines() {
  llvm-cov-19 export -format=lcov -summary-only "${programs[@]}" -instr-profile="$counts/$1" \
    -sources "${@:2}" | awk -F: '$1 == "LH" { hit += $2 } $1 == "LF" { all += $2 } END { print hit, all }'
}

status=0
judge() {
  local alone together all
  read -r alone all < <(lines fuzzers "${@:2}")
  read -r together all < <(lines all "${@:2}")
  awk "BEGIN { printf \"%-8s %5d %12.1f%% %14.1f%%\n\", \"$1\", $all, 100 * $alone / $all, 100 * $together / $all }"
  ((100 * together > 95 * all)) || status=1
}

echo "part     lines  fuzzers alone  with unit tests"
judge builder "${builder[@]}"
judge decoder "${decoder[@]}"
judge model "${model[@]}"
llvm-cov-19 show "${programs[@]}" -instr-profile="$counts/all" -show-instantiations=false \
  -sources "${builder[@]}" "${decoder[@]}" "${model[@]}" >"$build/lines.txt"
echo "Each line's count is in $build/lines.txt."
((status == 0)) || echo "A part is not above 95%; add tests for the lines whose count is 0." >&2
exit "$status"
