#!/usr/bin/env bash
# Fails if docs/reference differs from what the headers give, or if it lacks a public name. The
# names come from the headers as a program includes them, and so owe nothing to the generator.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

fail() {
  echo "reference: $*" >&2
  exit 1
}

mkdir "$work/pages"
tests/reference/generate.sh "$work/pages"
diff -ru docs/reference "$work/pages" ||
  fail "docs/reference is not what the headers give; run ./dev reference and commit the result"

# Prints the OpenSHMEM, rocSHMEM and NVSHMEM functions, macros and constants that a text names.
names() {
  grep -oE '\b((roc|nv)?shmemx?_\w+( ?\(|\{|\[\])|_?(ROC|NV)?SHMEMX?_\w+)' | tr -d ' ({[]' | sort -u
}

# usage: preprocessed LANGUAGE STANDARD HEADER. Of the macros, it keeps those for users.
preprocessed() {
  echo "#include <$3>" |
    g++ -E -P -dD -x "$1" -std="$2" -DBELFRY_NO_MPI -Isrc/include -Ihal/include \
      -Ihal/gpu/cpu/include - | grep -v '^#define BELFRY_'
}

# Prints a page's code, once for each member of the type list that it is under.
expanded() {
  awk -F ' *[][|] *' '
    NR == FNR { if (/^\|/) members[$2] = $3; next }
    /^(## |With no)/ { count = split("-", member) }
    /^For each/ { list = members[$2]; gsub(/`/, "", list); count = split(list, member, ", ") }
    /^```/ { in_code = !in_code }
    in_code && !/^ *\/\// {
      for (i = 1; i <= count; ++i) {
        line = $0
        if (count > 1) sub(/TYPENAME|SIZE/, member[i], line)
        print line
      }
    }' "$1" "$1"
}

# usage: same_names PAGE <PREPROCESSED
same_names() {
  names >"$work/declared"
  expanded "$1" | names | diff "$work/declared" - ||
    fail "$1 lacks the names marked < and invents those marked >; mend tests/reference/generate.sh"
  echo "$1 covers all $(wc -l <"$work/declared") names"
}

preprocessed c++ c++17 rocshmem/rocshmem.hpp | same_names docs/reference/rocshmem.md
preprocessed c++ c++17 nvshmem.h | same_names docs/reference/nvshmem.md
preprocessed c++ c++17 shmemx.h | same_names docs/reference/openshmem.md
preprocessed c c11 shmemx.h | same_names docs/reference/openshmem.md

grep -ohP '\b(belfry|sim)::\K[A-Z]\w+' docs/*.md | sort -u | while read -r type; do
  grep -qE "^(class|struct|enum class|using) $type\b" docs/reference/cpp.md ||
    fail "the manual names $type, which docs/reference/cpp.md lacks; mend tests/reference/generate.sh"
done
