// CUDA on the CPU executor. docs/cuda.md lists what it covers.
#pragma once

// clang-format off
#include "cuda/detail/dialect.h"
// clang-format on

#include "cuda_runtime_api.h"
#include "hip/hip_runtime.h"

// NOLINTBEGIN(readability-identifier-naming)
#define __grid_constant__

inline namespace belfry_cpu {

inline unsigned umin(unsigned a, unsigned b) { return b < a ? b : a; }
inline unsigned umax(unsigned a, unsigned b) { return a < b ? b : a; }
inline long long llmin(long long a, long long b) { return b < a ? b : a; }
inline long long llmax(long long a, long long b) { return a < b ? b : a; }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return b < a ? b : a;
}
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return a < b ? b : a;
}

// The cache hints. They order nothing, but a loop of such loads sees each new value.
#define BELFRY_HINTED_LOAD(name)             \
  template <class T>                         \
  T name(const T* address) {                 \
    return belfry_nontemporal_load(address); \
  }
#define BELFRY_HINTED_STORE(name)                    \
  template <class T>                                 \
  void name(T* address, std::remove_cv_t<T> value) { \
    *address = value;                                \
  }
BELFRY_HINTED_LOAD(__ldca)
BELFRY_HINTED_LOAD(__ldcg)
BELFRY_HINTED_LOAD(__ldcs)
BELFRY_HINTED_LOAD(__ldcv)
BELFRY_HINTED_LOAD(__ldlu)
BELFRY_HINTED_STORE(__stcg)
BELFRY_HINTED_STORE(__stcs)
BELFRY_HINTED_STORE(__stwb)
BELFRY_HINTED_STORE(__stwt)
#undef BELFRY_HINTED_LOAD
#undef BELFRY_HINTED_STORE

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
