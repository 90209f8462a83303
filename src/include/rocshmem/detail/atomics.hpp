// rocSHMEM's names for atomics.
#pragma once

#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_ATOMIC(Result, N, T, op)                                      \
  BELFRY_ROCSHMEM_CALL(Result, N##_atomic_##op, (T * dest, T value, int pe), \
                       atomic_##op(dest, value, pe))

#define BELFRY_EXTENDED_ATOMICS(N, T)                                                            \
  BELFRY_ROCSHMEM_CALL(T, N##_atomic_fetch, (const T* source, int pe), atomic_fetch(source, pe)) \
  BELFRY_ATOMIC(void, N, T, set)                                                                 \
  BELFRY_ATOMIC(T, N, T, swap)

#define BELFRY_STANDARD_ATOMICS(N, T)                                                              \
  BELFRY_ATOMIC(void, N, T, add)                                                                   \
  BELFRY_ATOMIC(T, N, T, fetch_add)                                                                \
  BELFRY_ROCSHMEM_CALL(void, N##_atomic_inc, (T * dest, int pe), atomic_add(dest, 1, pe))          \
  BELFRY_ROCSHMEM_CALL(T, N##_atomic_fetch_inc, (T * dest, int pe), atomic_fetch_add(dest, 1, pe)) \
  BELFRY_ROCSHMEM_CALL(T, N##_atomic_compare_swap, (T * dest, T cond, T value, int pe),            \
                       atomic_compare_swap(dest, cond, value, pe))

// `and`, `or` and `xor` are operators to the preprocessor, so their names are spelt out.
#define BELFRY_BITWISE_ATOMIC(Result, T, name, method) \
  BELFRY_ROCSHMEM_CALL(Result, name, (T * dest, T value, int pe), method(dest, value, pe))

#define BELFRY_BITWISE_ATOMICS(N, T)                         \
  BELFRY_BITWISE_ATOMIC(void, T, N##_atomic_and, atomic_and) \
  BELFRY_BITWISE_ATOMIC(void, T, N##_atomic_or, atomic_or)   \
  BELFRY_BITWISE_ATOMIC(void, T, N##_atomic_xor, atomic_xor) \
  BELFRY_ATOMIC(T, N, T, fetch_and)                          \
  BELFRY_ATOMIC(T, N, T, fetch_or)                           \
  BELFRY_ATOMIC(T, N, T, fetch_xor)

BELFRY_ROCSHMEM_EXTENDED_TYPES(BELFRY_EXTENDED_ATOMICS)
BELFRY_ROCSHMEM_STANDARD_TYPES(BELFRY_STANDARD_ATOMICS)
BELFRY_ROCSHMEM_BITWISE_TYPES(BELFRY_BITWISE_ATOMICS)

#undef BELFRY_ATOMIC
#undef BELFRY_EXTENDED_ATOMICS
#undef BELFRY_STANDARD_ATOMICS
#undef BELFRY_BITWISE_ATOMIC
#undef BELFRY_BITWISE_ATOMICS

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
