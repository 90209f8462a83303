# shellcheck shell=bash
# Shared by the scripts here.

failures=0

# expect STATUS COUNT PATTERN COMMAND...: COUNT lines of the command's output match PATTERN, and it
# exits with STATUS. Both are shell patterns, so [1-9]* means any but 0.
expect() {
  local wanted=$1 count=$2 pattern=$3 output status=0 start=$SECONDS
  shift 3
  output=$(timeout -k 5 "${LIMIT:-300}" "$@" 2>&1 </dev/null) || status=$?
  # shellcheck disable=SC2053
  if [[ $status == $wanted && $status != 124 && $(grep -cE "$pattern" <<<"$output") == $count ]]; then
    echo "passed in $((SECONDS - start)) s: $*"
  else
    printf 'FAILED: %s\nwanted status %s and %s of "%s", but got status %s and:\n%s\n' \
      "$*" "$wanted" "$count" "$pattern" "$status" "$output"
    failures=$((failures + 1))
  fi
}
