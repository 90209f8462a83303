#!/usr/bin/env bash
# usage: from_cache.sh CACHE SOURCE_TREE BUILD_TREE COMPILER ARGUMENTS...
# Takes the object from a preset's ccache folder, if that has one from the same flags and the same
# preprocessed text. ccache compares paths from the current folder, which for a preset is the top of
# the build tree.
set -euo pipefail
cache=$1 source_tree=$2 build_tree=$3
shift 3
[[ -r $cache ]] || exec "$@"

command=() previous=
for word in "$@"; do
  if [[ $previous == -o || $previous == -MF ]]; then word=$(realpath -m "$word"); fi
  command+=("$word")
  previous=$word
done
cd "$build_tree"
CCACHE_DIR=$cache CCACHE_BASEDIR=$source_tree CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=locale \
  CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=$build_tree exec ccache "${command[@]}"
