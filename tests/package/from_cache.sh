#!/usr/bin/env bash
# usage: from_cache.sh BUILD_TREE COMMAND...
# Runs a compiler's command from the top of the build tree, as Ninja would, because ccache compares
# paths from the current folder. It lets ccache read its folder, but not write there.
set -euo pipefail
build_tree=$1
shift

command=() previous=
for word in "$@"; do
  if [[ $previous == -o || $previous == -MF ]]; then word=$(realpath -m "$word"); fi
  command+=("$word")
  previous=$word
done
cd "$build_tree"
CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=$build_tree exec "${command[@]}"
