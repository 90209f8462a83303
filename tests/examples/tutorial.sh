#!/usr/bin/env bash
# tutorial.sh BELFRY PAGE [MARK...]: does what a Markdown page tells its reader to, in an empty folder.
#
#   ```cpp           a file, which its first line names: // NAME
#   ```diff          a change to the latest file
#   ```console       commands after "$ ", each followed by lines that it must print, in any order.
#                    "..." stands for any text. The status must be 0, unless `echo $?` comes next.
#   ```console MARK  the same if MARK is an argument: vm or mpi. A block marked cluster is never run.
# With the argument `alone`, unmarked blocks are not run, and a marked one follows the latest build.
set -euo pipefail

PATH=$(dirname "$(realpath "$1")"):$PATH
page=$(realpath "$2")
marks=" ${*:3} "
checkout=$(dirname "$(dirname "$page")")
export checkout

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
latest_file='' latest_build='' commands_run=0

fail() {
  echo "$page:$block_line: $*" >&2
  exit 1
}

write_file() {
  [[ $1 =~ ^//\ ([a-z_]+\.[a-z]+)$ ]] || fail "the first line does not name the file"
  latest_file=${BASH_REMATCH[1]}
  printf '%s\n' "$@" >"$latest_file"
}

change_file() {
  local line before='' after='' text
  for line in "$@"; do
    [[ $line == +* ]] || before+=${line:1}$'\n'
    [[ $line == -* ]] || after+=${line:1}$'\n'
  done
  text=$(<"$latest_file")$'\n'
  [[ $text == *"$before"* ]] || fail "$latest_file does not have the lines to change"
  printf '%s' "${text/"$before"/"$after"}" >"$latest_file"
}

# The command runs in this shell, so that the variables it sets last as they do for the reader.
run_command() {
  echo "\$ $1"
  status=0
  eval "$1" >.output 2>&1 </dev/null || status=$?
  cat .output
  commands_run=$((commands_run + 1))
}

expect_line() {
  local pattern
  pattern=$(sed -e 's/[][\\.*^$]/\\&/g' -e 's/\\\.\\\.\\\./.*/g' <<<"$1")
  grep -qx -e "$pattern" .output || fail "the command did not print: $1"
}

expect_success() { ((status == 0)) || fail "the command's status was $status"; }

run_session() {
  local text status=0
  for text in "$@"; do
    case $text in
      '$ echo $?') echo "$status" | tee .output && status=0 ;;
      '$ '*) expect_success && run_command "${text:2}" ;;
      *) expect_line "$text" ;;
    esac
  done
  expect_success
}

note_build() {
  local text
  for text in "$@"; do
    if [[ $text == '$ belfry cc '* && $text != *' --check '* ]]; then latest_build=$text; fi
  done
}

follow_block() {
  case $kind in
    cpp) write_file "$@" ;;
    diff) change_file "$@" ;;
    console) if [[ $marks == *' alone '* ]]; then note_build "$@"; else run_session "$@"; fi ;;
    'console vm' | 'console mpi') if [[ $marks == *" ${kind#* } "* ]]; then run_session ${latest_build:+"$latest_build"} "$@"; fi ;;
    'console cluster') ;;
    *) fail "a block of the kind '$kind' would not be tested" ;;
  esac
}

mapfile -t page_lines <"$page"
block_line=0
for index in "${!page_lines[@]}"; do
  [[ ${page_lines[index]} == '```'* ]] || continue
  if ((block_line == 0)); then
    block_line=$((index + 1)) kind=${page_lines[index]:3}
  else
    follow_block "${page_lines[@]:block_line:index-block_line}"
    block_line=0
  fi
done
((block_line == 0)) || fail "the block does not end"
((commands_run > 0)) || fail "the page has no commands"
