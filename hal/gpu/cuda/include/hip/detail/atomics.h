// clang's __hip_atomic_* builtins, on libcu++.
#pragma once

#include <cuda_runtime.h>

#include <cuda/atomic>
#include <type_traits>

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

namespace belfry::hal::cuda_names {

template <int Scope, class T>
__host__ __device__ __forceinline__ auto atomic(T* address) {
  constexpr auto scope = Scope == __HIP_MEMORY_SCOPE_SYSTEM  ? ::cuda::thread_scope_system
                         : Scope == __HIP_MEMORY_SCOPE_AGENT ? ::cuda::thread_scope_device
                                                             : ::cuda::thread_scope_block;
  using Plain = std::remove_cv_t<T>;
  return ::cuda::atomic_ref<Plain, scope>(*const_cast<Plain*>(address));
}

__host__ __device__ constexpr ::cuda::std::memory_order order(int builtin_order) {
  switch (builtin_order) {
    case __ATOMIC_RELAXED: return ::cuda::std::memory_order_relaxed;
    case __ATOMIC_CONSUME:
    case __ATOMIC_ACQUIRE: return ::cuda::std::memory_order_acquire;
    case __ATOMIC_RELEASE: return ::cuda::std::memory_order_release;
    case __ATOMIC_ACQ_REL: return ::cuda::std::memory_order_acq_rel;
    default: return ::cuda::std::memory_order_seq_cst;
  }
}

}  // namespace belfry::hal::cuda_names

#define BELFRY_ATOMIC_AT(at, scope) ::belfry::hal::cuda_names::atomic<(scope)>(at)
#define BELFRY_ORDER(builtin_order) ::belfry::hal::cuda_names::order(builtin_order)

#define __hip_atomic_load(at, order, scope) BELFRY_ATOMIC_AT(at, scope).load(BELFRY_ORDER(order))
#define __hip_atomic_store(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).store(value, BELFRY_ORDER(order))
#define __hip_atomic_exchange(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).exchange(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_add(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_add(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_sub(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_sub(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_and(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_and(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_or(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_or(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_xor(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_xor(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_min(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_min(value, BELFRY_ORDER(order))
#define __hip_atomic_fetch_max(at, value, order, scope) \
  BELFRY_ATOMIC_AT(at, scope).fetch_max(value, BELFRY_ORDER(order))
#define __hip_atomic_compare_exchange_strong(at, expected, desired, success, failure, scope)       \
  BELFRY_ATOMIC_AT(at, scope).compare_exchange_strong(*(expected), desired, BELFRY_ORDER(success), \
                                                      BELFRY_ORDER(failure))
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong

inline namespace belfry_cuda {

template <class T>
__device__ __forceinline__ T unsafeAtomicAdd(T* address, std::remove_cv_t<T> value) {
  return atomicAdd(address, value);
}

/// `scope` is "" for the system, or starts with "agent", "workgroup", "wavefront" or
/// "singlethread". "one-as" is the system too.
template <class... AddressSpaces>
__device__ __forceinline__ void __builtin_amdgcn_fence(int order, const char* scope,
                                                       AddressSpaces... /*spaces*/) {
  const bool in_block = scope[0] == 'w' || scope[0] == 's';
  ::cuda::atomic_thread_fence(BELFRY_ORDER(order), in_block          ? ::cuda::thread_scope_block
                                                   : scope[0] == 'a' ? ::cuda::thread_scope_device
                                                                     : ::cuda::thread_scope_system);
}

}  // namespace belfry_cuda
