// HIP's atomics and fences. Each is a switch point. A CPU has one scope, so scopes are ignored.
#pragma once

#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal::executor {

/// The type of an operand, which converts to what the pointer points at.
template <class T>
using Operand = std::remove_cv_t<T>;

/// Replaces the value by `change(value)` and returns the old one.
template <class T, class Change>
Operand<T> atomic_update(T* address, int order, Change change) {
  switch_point();
  Operand<T> old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  Operand<T> desired = change(old);
  while (!__atomic_compare_exchange(address, &old, &desired, true, order, __ATOMIC_RELAXED)) {
    desired = change(old);
  }
  return old;
}

template <class T>
Operand<T> atomic_load(T* address, int order) {
  switch_point();
  Operand<T> value;
  __atomic_load(address, &value, order);
  return value;
}

template <class T>
void atomic_store(T* address, Operand<T> value, int order) {
  switch_point();
  __atomic_store(address, &value, order);
}

template <class T>
Operand<T> atomic_exchange(T* address, Operand<T> value, int order) {
  switch_point();
  Operand<T> old;
  __atomic_exchange(address, &value, &old, order);
  return old;
}

template <class T>
bool atomic_compare_exchange(T* address, Operand<T>* expected, Operand<T> desired, int success,
                             int failure) {
  switch_point();
  return __atomic_compare_exchange(address, expected, &desired, false, success, failure);
}

template <class T>
Operand<T> atomic_add(T* address, Operand<T> value, int order) {
  if constexpr (std::is_integral_v<T>) {
    switch_point();
    return __atomic_fetch_add(address, value, order);
  } else {
    return atomic_update(address, order, [value](Operand<T> old) { return old + value; });
  }
}

template <class T>
Operand<T> atomic_sub(T* address, Operand<T> value, int order) {
  if constexpr (std::is_integral_v<T>) {
    switch_point();
    return __atomic_fetch_sub(address, value, order);
  } else {
    return atomic_update(address, order, [value](Operand<T> old) { return old - value; });
  }
}

template <class T>
Operand<T> atomic_and(T* address, Operand<T> value, int order) {
  switch_point();
  return __atomic_fetch_and(address, value, order);
}

template <class T>
Operand<T> atomic_or(T* address, Operand<T> value, int order) {
  switch_point();
  return __atomic_fetch_or(address, value, order);
}

template <class T>
Operand<T> atomic_xor(T* address, Operand<T> value, int order) {
  switch_point();
  return __atomic_fetch_xor(address, value, order);
}

template <class T>
Operand<T> atomic_min(T* address, Operand<T> value, int order) {
  return atomic_update(address, order, [=](Operand<T> old) { return value < old ? value : old; });
}

template <class T>
Operand<T> atomic_max(T* address, Operand<T> value, int order) {
  return atomic_update(address, order, [=](Operand<T> old) { return old < value ? value : old; });
}

template <class T>
Operand<T> atomic_increment(T* address, Operand<T> limit, int order) {
  return atomic_update(address, order, [=](Operand<T> old) { return old >= limit ? 0 : old + 1; });
}

template <class T>
Operand<T> atomic_decrement(T* address, Operand<T> limit, int order) {
  return atomic_update(address, order,
                       [=](Operand<T> old) { return old == 0 || old > limit ? limit : old - 1; });
}

inline void fence(int order) {
  keep_in_step(/*always_waits=*/false, Site::here());
  // g++ warns that ThreadSanitizer ignores fences, which is no fault of the program's.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wtsan"
#endif
  __atomic_thread_fence(order);
#pragma GCC diagnostic pop
  switch_point();
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
#define BELFRY_ATOMIC_FORM(name, operation)                                    \
  template <class T>                                                           \
  std::remove_cv_t<T> name(T* address, std::remove_cv_t<T> value) {            \
    return belfry::hal::executor::operation(address, value, __ATOMIC_RELAXED); \
  }
#define BELFRY_ATOMIC(name, operation)         \
  BELFRY_ATOMIC_FORM(name, operation)          \
  BELFRY_ATOMIC_FORM(name##_system, operation) \
  BELFRY_ATOMIC_FORM(name##_block, operation)
#define BELFRY_ATOMIC_CAS(name)                                                                   \
  template <class T>                                                                              \
  std::remove_cv_t<T> name(T* address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value) { \
    belfry::hal::executor::atomic_compare_exchange(address, &expected, value, __ATOMIC_RELAXED,   \
                                                   __ATOMIC_RELAXED);                             \
    return expected;                                                                              \
  }

inline namespace belfry_cpu {

BELFRY_ATOMIC(atomicAdd, atomic_add)
BELFRY_ATOMIC(atomicSub, atomic_sub)
BELFRY_ATOMIC(atomicExch, atomic_exchange)
BELFRY_ATOMIC(atomicAnd, atomic_and)
BELFRY_ATOMIC(atomicOr, atomic_or)
BELFRY_ATOMIC(atomicXor, atomic_xor)
BELFRY_ATOMIC(atomicMin, atomic_min)
BELFRY_ATOMIC(atomicMax, atomic_max)
BELFRY_ATOMIC(atomicInc, atomic_increment)
BELFRY_ATOMIC(atomicDec, atomic_decrement)
BELFRY_ATOMIC_FORM(unsafeAtomicAdd, atomic_add)
BELFRY_ATOMIC_CAS(atomicCAS)
BELFRY_ATOMIC_CAS(atomicCAS_system)
BELFRY_ATOMIC_CAS(atomicCAS_block)

inline void __threadfence_block() { belfry::hal::executor::fence(__ATOMIC_ACQ_REL); }
inline void __threadfence() { belfry::hal::executor::fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { belfry::hal::executor::fence(__ATOMIC_SEQ_CST); }

template <class... AddressSpaces>
void __builtin_amdgcn_fence(int order, const char* /*scope*/, AddressSpaces... /*spaces*/) {
  belfry::hal::executor::fence(order);
}

}  // namespace belfry_cpu

#undef BELFRY_ATOMIC_CAS
#undef BELFRY_ATOMIC
#undef BELFRY_ATOMIC_FORM

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

// Macros, because clang has builtins of these names, and those would not be switch points.
#define BELFRY_SCOPED(scope, operation, ...) \
  (static_cast<void>(scope), ::belfry::hal::executor::operation(__VA_ARGS__))
#define __hip_atomic_load(at, order, scope) BELFRY_SCOPED(scope, atomic_load, at, order)
#define __hip_atomic_store(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_store, at, value, order)
#define __hip_atomic_exchange(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_exchange, at, value, order)
#define __hip_atomic_fetch_add(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_add, at, value, order)
#define __hip_atomic_fetch_sub(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_sub, at, value, order)
#define __hip_atomic_fetch_and(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_and, at, value, order)
#define __hip_atomic_fetch_or(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_or, at, value, order)
#define __hip_atomic_fetch_xor(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_xor, at, value, order)
#define __hip_atomic_fetch_min(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_min, at, value, order)
#define __hip_atomic_fetch_max(at, value, order, scope) \
  BELFRY_SCOPED(scope, atomic_max, at, value, order)
#define __hip_atomic_compare_exchange_strong(at, expected, desired, success, failure, scope) \
  BELFRY_SCOPED(scope, atomic_compare_exchange, at, expected, desired, success, failure)
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong
// NOLINTEND(readability-identifier-naming)
