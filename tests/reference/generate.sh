#!/usr/bin/env bash
# usage: generate.sh FOLDER
# Writes the pages of docs/reference into FOLDER.
#
# The preprocessor expands a page's headers, with each type list cut down to one placeholder.
# declarations.awk keeps what is public, and clang-format lays it out. Statements that start with
# `@` pass through the preprocessor and tell declarations.awk where it is.
# shellcheck disable=SC2016 # The backquotes are Markdown.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
out=$(realpath "${1:?usage: generate.sh FOLDER}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Prints headers without what they include. Public macros stay unexpanded, and a parameter whose
# name is commented out gets it back.
source_of() {
  sed -E -e '/^#(include|pragma)/d' \
    -e '/^ *\/[/*] (NOLINT|clang-format)/d' \
    -e 's, +/[/*] NOLINT.*,,' \
    -e 's,/\*([a-z_]+)\*/,\1,g' \
    -e 's/^#define (_?(ROC|NV)?SHMEMX?_.*)/@define \1;/' \
    -e 's/^$/@blank;/' "$@"
}

without_file_comment() { sed '0,/^#pragma once/d' "$1" | source_of; }

# Starts a section. What is in one with no title is not shown.
section() { echo "@section ${1:-};"; }

type_lists_of() { sed -nE 's/^#define (BELFRY_\w+_(TYPES|SIZES))\(.*/\1/p' "$1"; }

# usage: shared_lists BFLOAT16
shared_lists() {
  source_of src/include/belfry/detail/api_lists.hpp |
    sed -e 's/BELFRY_API_SHORT_FLOAT(Half)/__half/' -e "s/BELFRY_API_SHORT_FLOAT(Bfloat16)/$1/"
}

rocshmem_source() {
  local folder=src/include/rocshmem/detail list part
  section 'Types and constants'
  without_file_comment $folder/types.hpp
  sed -nE 's/^  storage (rocshmem_\w+ \w+) =.*/extern \1;/p' $folder/handles.hpp |
    sed -e '1i namespace rocshmem {' -e '$a }'
  section
  shared_lists __hip_bfloat16
  source_of $folder/generate.hpp
  echo '#define ROW(name, type) @row name type;'
  for list in $(type_lists_of $folder/generate.hpp); do echo "@rows $list; $list(ROW)"; done
  for list in $(type_lists_of $folder/generate.hpp); do
    echo "#define $list(X) @list $list; X(TYPENAME, TYPE) @list;"
  done
  echo '#define BELFRY_ROCSHMEM_LAZY'
  echo '#define BELFRY_ROCSHMEM_FUNCTION(Result, name, parameters, ...) Result name parameters {}'
  # A function object is shown as the calls that it takes.
  echo '#define FENCE(name, ...) BELFRY_HD void name(__VA_ARGS__) {}'
  section Start-up
  without_file_comment $folder/mpi.hpp
  section 'Queries, unique IDs and the heap'
  without_file_comment $folder/runtime.hpp
  for part in teams transfers atomics synchronization collectives tiles streams; do
    section "${part^}"
    source_of $folder/$part.hpp | sed -E \
      -e 's/.*Fence<> (\w+).*/FENCE(\1) FENCE(\1, int pe)/' \
      -e 's/.*Fence<(\w+)> (\w+).*/FENCE(\2, \1 ctx) FENCE(\2, \1 ctx, int pe)/' \
      -e 's/.*CtxArray (\w+).*/extern const rocshmem_ctx_t \1[];/'
  done
}

nvshmem_source() {
  local folder=src/include/nvshmem/detail list part lists
  lists="$(type_lists_of src/include/belfry/detail/api_lists.hpp) BELFRY_NVSHMEM_WAIT_TYPES"
  section 'Types and constants'
  without_file_comment $folder/types.hpp | sed '/private to NVSHMEM/,$d'
  section
  shared_lists __nv_bfloat16
  source_of $folder/generate.hpp
  echo '#define ROW(name, ...) @row name __VA_ARGS__;'
  for list in $lists BELFRY_NVSHMEM_SIZES; do echo "@rows $list; $list(ROW)"; done
  for list in $lists; do echo "#define $list(X) @list $list; X(TYPENAME, TYPE) @list;"; done
  echo '#define BELFRY_NVSHMEM_SIZES(X) @list BELFRY_NVSHMEM_SIZES; X(SIZE) @list;'
  echo '#define BELFRY_API_FUNCTION(Result, name, parameters, ...) Result name parameters {}'
  echo '#define hipStream_t cudaStream_t'
  section 'Start-up, queries, the heap and launches'
  without_file_comment $folder/runtime.hpp
  for part in teams transfers atomics synchronization collectives; do
    section "${part^}"
    source_of $folder/$part.hpp | sed -E 's/^#define (nvshmem_.*)/@define \1;/'
  done
}

openshmem_source() {
  local folder=src/include/shmem list
  section 'Types and constants'
  without_file_comment $folder/types.h
  section
  echo '#define ROW(unused, name, ...) @row name __VA_ARGS__;'
  for list in $(type_lists_of $folder/types.h); do echo "@rows $list; $list(ROW, )"; done
  for list in $(type_lists_of $folder/types.h); do
    case $list in
      *_SIZES) echo "#define $list(X, A) @list $list; X(A, SIZE) @list;" ;;
      *) echo "#define $list(X, A) @list $list; X(A, _TYPENAME, TYPE) @list;" ;;
    esac
  done
  # Each part of BELFRY_SHMEM_CALLS is a section.
  source_of $folder/calls.h |
    sed -E 's/^  BELFRY_SHMEM_([A-Z])([A-Z]+)_CALLS\(F\)/@section \1\L\2\E calls; &/' |
    sed -E 's/@section (Rma|Amo)/@section \U\1/'
  without_file_comment $folder/functions.h
  section 'Type-generic names'
  without_file_comment $folder/overloads.hpp |
    sed 's,^// Deprecated\.$,@section Deprecated type-generic names;,'
}

cpp_source() {
  local header
  for header in src/include/belfry/*.hpp sim/include/belfry/sim/*.hpp; do
    section "\`<${header#*/include/}>\`"
    source_of "$header"
  done
  # The paths of these headers are not promised, so they share a section.
  section 'Types that those headers bring in'
  for header in $(grep -rlx 'namespace belfry {' src/include/belfry/detail hal/include | sort) \
    hal/include/belfry/hal/{nic/fault,gpu/executor}.hpp; do
    without_file_comment "$header"
  done
}

# usage: page NAME TITLE <INTRODUCTION
page() {
  local text
  text=$(
    echo 'Generated from the headers by `./dev reference`. Do not edit.'
    printf '\n# %s\n\n' "$2"
    cat
    "$1_source" |
      g++ -E -P -C -dD -w -undef -nostdinc -Isrc/include -std=c++17 -x c++ -DBELFRY_NO_MPI \
        -DBELFRY_ANY_TYPES= -DBELFRY_HD='__host__ __device__' -DBELFRY_INLINE=BELFRY_HD - |
      awk -v unpromised=tests/reference/unpromised.txt -f tests/reference/declarations.awk |
      clang-format-19 --assume-filename=page.cpp \
        --style='{BasedOnStyle: InheritParentConfig, ReflowComments: false}' |
      awk -f tests/reference/markdown.awk
  )
  echo "$text" >"$out/$1.md"
}

page rocshmem 'rocSHMEM reference' <<'END'
These are the declarations of `<rocshmem/rocshmem.hpp>`. [rocSHMEM programs](../rocshmem.md) says how they
differ from rocSHMEM's. All but the macros and the stand-ins for MPI are in namespace `rocshmem`.

- Host threads and kernels may call a function that is marked `__host__ __device__`. The others are for host threads.
- `TYPENAME` and `TYPE` stand for each member of a [type list](#type-lists), as in `rocshmem_uint_p(unsigned int* dest, ...)`.
- Under g++ most functions are templates with one default parameter, which is not shown.
END

page nvshmem 'NVSHMEM reference' <<'END'
These are the declarations of `<nvshmem.h>`, and of `<nvshmemx.h>` and `<nvshmem_host.h>`, which are the same.
[NVSHMEM programs](../nvshmem.md) says how they differ from NVSHMEM's.

- Host threads and kernels may call a function that is marked `__host__ __device__`. The others are for host threads.
- `TYPENAME`, `TYPE` and `SIZE` stand for each member of a [type list](#type-lists), as in `nvshmem_uint_p(unsigned int* dest, ...)`.
- With `--gpu hip`, `cudaStream_t` and `__nv_bfloat16` stand for HIP's types.
- Under g++ most functions are templates with one default parameter, which is not shown.
END

page openshmem 'OpenSHMEM reference' <<'END'
These are the declarations of `<shmem.h>`, all for host threads. [OpenSHMEM](../openshmem.md) gives Belfry's choices.

- `TYPENAME`, `TYPE` and `SIZE` stand for each member of a [type list](#type-lists), as in `shmem_uint_p(unsigned int* dest, ...)`.
- The type-generic names are overloads in C++, and generic selections in C11. They also take typedefs of the listed types.
- `<pshmem.h>` declares each function that is not type-generic again, with a `p` in front of its name.
- `<shmemx.h>` adds only [other names](../openshmem.md) for some of these. The headers in `<mpp/...>` are the same as those outside it.
END

page cpp 'C++ reference' <<'END'
These are the declarations of [the C++ API](../api.md), by header. All are in namespace `belfry`.

- Host threads and kernels may call a function that is marked `__host__ __device__`, and the default constructors of
  `Team` and the contexts. The others are for host threads.
- `Context`, `WaveContext` and `WorkGroupContext` have the members of `BasicContext`.
- `Same<T>` is `T`, kept out of template argument deduction.
- Of the names in `hal`, use only `Fault`, as `sim::Fault`, and the fields of `Settings::executor`.
- [Later releases](../api.md#what-is-promised) may change the counts in `sim::Marks`, and the members of `BlockSource`, which
  are not shown.
END
