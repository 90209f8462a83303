// clang's atomic builtins, and the forms of HIP's atomics that CUDA lacks, on libcu++.
#pragma once

#include <cuda_runtime.h>

#include <cuda/atomic>
#include <type_traits>

#include <belfry/hal/gpu/atomic_builtins.hpp>

namespace belfry::hal::cuda_names {

__host__ __device__ constexpr ::cuda::std::memory_order order_of(int builtin_order) {
  switch (builtin_order) {
    case __ATOMIC_RELAXED: return ::cuda::std::memory_order_relaxed;
    case __ATOMIC_CONSUME:
    case __ATOMIC_ACQUIRE: return ::cuda::std::memory_order_acquire;
    case __ATOMIC_RELEASE: return ::cuda::std::memory_order_release;
    case __ATOMIC_ACQ_REL: return ::cuda::std::memory_order_acq_rel;
    default: return ::cuda::std::memory_order_seq_cst;
  }
}

/// Calls `use` with a cuda::atomic_ref. The branches vanish when `scope` is a constant.
template <class T, class Use>
BELFRY_INLINE auto with_atomic(T* address, MemoryScope scope, Use use) {
  using Plain = AtomicValue<T>;
  Plain& word = *const_cast<Plain*>(address);
  if (scope == MemoryScope::system) {
    return use(::cuda::atomic_ref<Plain, ::cuda::thread_scope_system>(word));
  }
  if (scope == MemoryScope::device) {
    return use(::cuda::atomic_ref<Plain, ::cuda::thread_scope_device>(word));
  }
  return use(::cuda::atomic_ref<Plain, ::cuda::thread_scope_block>(word));
}

/// Whether libcu++ has the operation, with AMD's result.
template <Rmw Op, class T>
constexpr bool is_native = Op == Rmw::exchange || (!std::is_pointer_v<T> && Op <= Rmw::bit_xor) ||
                           (!std::is_floating_point_v<T> && (Op == Rmw::min || Op == Rmw::max));

template <Rmw Op, class T, class Atomic>
BELFRY_INLINE T fetch_from(Atomic word, RmwOperand<Op, T> value, ::cuda::std::memory_order order) {
  if constexpr (!is_native<Op, T>) {
    T old = word.load(::cuda::std::memory_order_relaxed);
    while (!word.compare_exchange_weak(old, modified<Op>(old, value), order)) {
    }
    return old;
  } else if constexpr (Op == Rmw::exchange) {
    return word.exchange(value, order);
  } else if constexpr (Op == Rmw::add) {
    return word.fetch_add(value, order);
  } else if constexpr (Op == Rmw::sub) {
    return word.fetch_sub(value, order);
  } else if constexpr (Op == Rmw::bit_and) {
    return word.fetch_and(value, order);
  } else if constexpr (Op == Rmw::bit_or) {
    return word.fetch_or(value, order);
  } else if constexpr (Op == Rmw::bit_xor) {
    return word.fetch_xor(value, order);
  } else if constexpr (Op == Rmw::min) {
    return word.fetch_min(value, order);
  } else {
    return word.fetch_max(value, order);
  }
}

struct Atomics {
  template <class T>
  BELFRY_INLINE static AtomicValue<T> load(T* address, int order, MemoryScope scope) {
    return with_atomic(address, scope, [=](auto word) { return word.load(order_of(order)); });
  }

  template <class T>
  BELFRY_INLINE static void store(T* address, AtomicValue<T> value, int order, MemoryScope scope) {
    with_atomic(address, scope, [=](auto word) { word.store(value, order_of(order)); });
  }

  template <class T>
  BELFRY_INLINE static bool compare_exchange(T* address, AtomicValue<T>* expected,
                                             AtomicValue<T> desired, int success, int failure,
                                             MemoryScope scope) {
    return with_atomic(address, scope, [=](auto word) {
      return word.compare_exchange_strong(*expected, desired, order_of(success), order_of(failure));
    });
  }

  template <Rmw Op, class T>
  BELFRY_INLINE static AtomicValue<T> fetch(T* address, RmwOperand<Op, T> value, int order,
                                            MemoryScope scope) {
    return with_atomic(address, scope, [=](auto word) {
      return fetch_from<Op, AtomicValue<T>>(word, value, order_of(order));
    });
  }

  BELFRY_INLINE static void thread_fence(int order, MemoryScope scope) {
    ::cuda::atomic_thread_fence(order_of(order),
                                scope == MemoryScope::system   ? ::cuda::thread_scope_system
                                : scope == MemoryScope::device ? ::cuda::thread_scope_device
                                                               : ::cuda::thread_scope_block);
  }
};

/// `T`, if HIP has atomics on it.
template <class T>
using HipWord = std::enable_if_t<std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8), T>;

}  // namespace belfry::hal::cuda_names

#define BELFRY_ATOMIC_BUILTINS(Scope) \
  ::belfry::hal::AtomicBuiltins<::belfry::hal::cuda_names::Atomics, Scope>

// Templates, so that CUDA's own overloads win where it has them, and so do a program's.
#define BELFRY_WORD belfry::hal::cuda_names::HipWord<T>
#define BELFRY_ATOMIC_FORM(name, op, scope)                                    \
  template <class T>                                                           \
  __device__ __forceinline__ BELFRY_WORD name(T* address, BELFRY_WORD value) { \
    return belfry::hal::cuda_names::Atomics::fetch<belfry::hal::Rmw::op>(      \
        address, value, __ATOMIC_RELAXED, belfry::hal::MemoryScope::scope);    \
  }
#define BELFRY_ATOMIC_CAS(name, scope)                                                     \
  template <class T>                                                                       \
  __device__ __forceinline__ BELFRY_WORD name(T* address, BELFRY_WORD expected,            \
                                              BELFRY_WORD value) {                         \
    belfry::hal::cuda_names::Atomics::compare_exchange(address, &expected, value,          \
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED, \
                                                       belfry::hal::MemoryScope::scope);   \
    return expected;                                                                       \
  }

inline namespace belfry_cuda {

BELFRY_HIP_ATOMICS(BELFRY_ATOMIC_FORM, BELFRY_ATOMIC_CAS)

template <class T>
__device__ __forceinline__ T unsafeAtomicAdd(T* address, std::remove_cv_t<T> value) {
  return atomicAdd(address, value);
}

}  // namespace belfry_cuda

#undef BELFRY_ATOMIC_CAS
#undef BELFRY_ATOMIC_FORM
#undef BELFRY_WORD
