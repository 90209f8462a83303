// NVSHMEM's names for atomics.
#pragma once

#include <nvshmem/detail/generate.hpp>

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_ATOMIC(Result, N, T, method)                                        \
  BELFRY_NVSHMEM_CALL(Result, nvshmem_##N##_##method, (T * dest, T value, int pe), \
                      method(dest, value, pe))

#define BELFRY_EXTENDED_ATOMICS(N, T)                                           \
  BELFRY_NVSHMEM_CALL(T, nvshmem_##N##_atomic_fetch, (const T* source, int pe), \
                      atomic_fetch(source, pe))                                 \
  BELFRY_ATOMIC(void, N, T, atomic_set)                                         \
  BELFRY_ATOMIC(T, N, T, atomic_swap)

#define BELFRY_STANDARD_ATOMICS(N, T)                                                              \
  BELFRY_ATOMIC(void, N, T, atomic_add)                                                            \
  BELFRY_ATOMIC(T, N, T, atomic_fetch_add)                                                         \
  BELFRY_NVSHMEM_CALL(void, nvshmem_##N##_atomic_inc, (T * dest, int pe), atomic_add(dest, 1, pe)) \
  BELFRY_NVSHMEM_CALL(T, nvshmem_##N##_atomic_fetch_inc, (T * dest, int pe),                       \
                      atomic_fetch_add(dest, 1, pe))                                               \
  BELFRY_NVSHMEM_CALL(T, nvshmem_##N##_atomic_compare_swap, (T * dest, T cond, T value, int pe),   \
                      atomic_compare_swap(dest, cond, value, pe))

#define BELFRY_BITWISE_ATOMICS(N, T)       \
  BELFRY_ATOMIC(void, N, T, atomic_and)    \
  BELFRY_ATOMIC(void, N, T, atomic_or)     \
  BELFRY_ATOMIC(void, N, T, atomic_xor)    \
  BELFRY_ATOMIC(T, N, T, atomic_fetch_and) \
  BELFRY_ATOMIC(T, N, T, atomic_fetch_or)  \
  BELFRY_ATOMIC(T, N, T, atomic_fetch_xor)

BELFRY_API_EXTENDED_TYPES(BELFRY_EXTENDED_ATOMICS)
BELFRY_API_STANDARD_TYPES(BELFRY_STANDARD_ATOMICS)
BELFRY_API_BITWISE_TYPES(BELFRY_BITWISE_ATOMICS)

#undef BELFRY_ATOMIC
#undef BELFRY_EXTENDED_ATOMICS
#undef BELFRY_STANDARD_ATOMICS
#undef BELFRY_BITWISE_ATOMICS

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
