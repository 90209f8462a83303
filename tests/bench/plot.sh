#!/usr/bin/env bash
# usage: plot.sh FOLDER LABEL=FILE...
# Draws FOLDER/rate.svg and FOLDER/bandwidth.svg from the output of `belfry_bench --json`, with a
# line for each file that has such figures. It needs jq and gnuplot.
set -euo pipefail
if (($# < 2)); then
  echo "usage: plot.sh FOLDER LABEL=FILE..." >&2
  exit 2
fi
folder=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# draw NAME FIGURE X X_LABEL Y_LABEL X_FORMAT LABEL=FILE...
draw() {
  local name=$1 figure=$2 x=$3 run
  export X_LABEL=$4 Y_LABEL=$5 X_FORMAT=$6
  shift 6
  # Gnuplot's blocks are two empty lines apart, and this takes each one's title from its first line.
  for run in "$@"; do
    jq --slurp --raw-output --arg title "${run%%=*}" --arg figure "$figure" --arg x "$x" '
      map(select(.name | test($figure))) | select(length > 0)
      | (["x", $title] | @tsv), (.[] | [.[$x], .value] | @tsv), "", ""' "${run#*=}"
  done >"$work/points"
  (cd "$work" && gnuplot) >"$folder/$name.svg" <<'END'
set terminal svg size 720,400 font "sans,13" background "white" noenhanced
set datafile separator tab
set logscale x 4
set logscale y
set grid
set key top left reverse Left
set xlabel system('printenv X_LABEL')
set ylabel system('printenv Y_LABEL')
set format x system('printenv X_FORMAT')
plot for [i=0:*] 'points' index i with linespoints linewidth 2 title columnheader(2)
END
}

draw rate '^(8 B puts, )?one queue$' threads 'Threads on one queue' 'Million 8-byte puts a second' '%.0f' "$@"
draw bandwidth '^(work-group )?put and quiet$' bytes 'Bytes in a put' 'GB/s' '%.0b%B' "$@"
