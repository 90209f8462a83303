// HIP's clocks, sleeps and cache hints.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>

#include "api_types.h"
#include "atomics.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline long long clock64() {
  return static_cast<long long>(belfry::hal::executor::clock_nanoseconds());
}

inline long long wall_clock64() {
  return clock64() / (1'000'000 / belfry::hal::executor::wall_clock_kilohertz);
}

inline std::uint64_t __builtin_amdgcn_s_memtime() { return clock64(); }
inline std::uint64_t __builtin_amdgcn_s_memrealtime() { return wall_clock64(); }
inline void __builtin_amdgcn_s_sleep(int /*duration*/) { belfry::hal::executor::pause(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { belfry::hal::executor::pause(); }

/// As the instruction does in assembly, it acts as a work-group's fence if `vmcnt` is 0.
inline void __builtin_amdgcn_s_waitcnt(int counts) {
  constexpr int vmcnt_bits = 0xc00f;
  if ((counts & vmcnt_bits) == 0) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_RELAXED, "wavefront");
  }
}

inline void __builtin_amdgcn_s_setprio(int /*priority*/) {}
inline void __builtin_amdgcn_sched_barrier(int /*mask*/) {}

[[noreturn]] inline void __trap() { belfry::hal::executor::abort_kernel(); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

// Programs poll with these, so the load must not be hoisted out of a loop.
template <class T>
std::remove_cv_t<T> belfry_nontemporal_load(T* address) {
  belfry::hal::executor::switch_point();
  return *address;
}

template <class T>
void belfry_nontemporal_store(std::remove_cv_t<T> value, T* address) {
  *address = value;
}

}  // namespace belfry_cpu

// clang's builtins of these names take no structures, and g++ has none.
#define __builtin_nontemporal_load ::belfry_nontemporal_load
#define __builtin_nontemporal_store ::belfry_nontemporal_store
// NOLINTEND(readability-identifier-naming)
