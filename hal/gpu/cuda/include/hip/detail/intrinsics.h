// The clocks, sleeps, hints and arithmetic that HIP has and CUDA spells otherwise.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

inline namespace belfry_cuda {

/// Nanoseconds.
__device__ __forceinline__ long long wall_clock64() {
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ __forceinline__ unsigned long long __builtin_amdgcn_s_memtime() { return clock64(); }

__device__ __forceinline__ unsigned long long __builtin_amdgcn_s_memrealtime() {
  return wall_clock64();
}

/// AMD's unit is 64 cycles, which is about 32 ns.
__device__ __forceinline__ void __builtin_amdgcn_s_sleep(int duration) {
  __nanosleep(32U * duration);
}

__device__ __forceinline__ float __builtin_amdgcn_rcpf(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Hints to AMD's schedulers.
__device__ __forceinline__ void __builtin_amdgcn_s_setprio(int /*priority*/) {}
__device__ __forceinline__ void __builtin_amdgcn_sched_barrier(int /*mask*/) {}

template <class T>
__device__ __forceinline__ std::remove_cv_t<T> belfry_nontemporal_load(T* address) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_arithmetic_v<Plain> && !std::is_same_v<Plain, bool>) {
    return __ldcv(const_cast<const Plain*>(address));
  } else {
    return *address;
  }
}

template <class T>
__device__ __forceinline__ void belfry_nontemporal_store(std::remove_cv_t<T> value, T* address) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_arithmetic_v<Plain> && !std::is_same_v<Plain, bool>) {
    __stcs(const_cast<Plain*>(address), value);
  } else {
    *address = value;
  }
}

}  // namespace belfry_cuda

#define __builtin_nontemporal_load ::belfry_nontemporal_load
#define __builtin_nontemporal_store ::belfry_nontemporal_store
