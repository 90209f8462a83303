#!/usr/bin/env bash
# usage: run.sh BUILD/bin/fuzz_NAME [--fresh] LIBFUZZER_OPTION...
# Runs a target on its seeds and on the corpus that earlier runs have left, or with --fresh on its
# seeds alone. The corpus, the log and any failing input go under BUILD/runs/NAME/.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
program=$1
shift
name=${program##*/fuzz_}
out=${program%/bin/*}/runs/$name
if [[ ${1:-} == --fresh ]]; then
  shift
  out=$out/fresh
  rm -rf "$out"
fi
mkdir -p "$out/corpus"

arguments=(-timeout=60 -max_len=1024 -len_control=10 -reload=0 "-artifact_prefix=$out/" "$@")
if [[ -f $here/$name.dict ]]; then arguments+=("-dict=$here/$name.dict"); fi
arguments+=("$out/corpus")
if [[ -d $here/seeds/$name ]]; then arguments+=("$here/seeds/$name"); fi

if "$program" "${arguments[@]}" >"$out/log" 2>&1; then
  echo "$name: $(grep -a '^Done' "$out/log"), $(grep -ao 'cov: [0-9]*' "$out/log" | tail -n 1)"
else
  grep -avE '^#[0-9]|NEW_FUNC' "$out/log" | tail -n 100
  echo "$name: failed; give the saved input to $program to repeat it"
  exit 1
fi
