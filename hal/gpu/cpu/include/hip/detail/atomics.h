// HIP's atomics and fences. Each is a switch point. A CPU has one scope, so only the checker is
// told which the program asked for.
#pragma once

#include <type_traits>

#include <belfry/hal/gpu/atomic_builtins.hpp>
#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal::executor {

/// While one lives, the checker records this thread's atomics and fences with that scope. The
/// compiler's instrumentation tells it the rest.
class [[maybe_unused]] InScope {
 public:
#ifdef BELFRY_CHECKED_SCOPE
  [[gnu::always_inline]] explicit InScope(MemoryScope scope) {
    BELFRY_CHECKED_SCOPE(static_cast<int>(scope));
  }
  [[gnu::always_inline]] ~InScope() { BELFRY_CHECKED_SCOPE(static_cast<int>(MemoryScope::system)); }
#else
  [[gnu::always_inline]] explicit InScope(MemoryScope /*scope*/) {}
  ~InScope() = default;
#endif
  InScope(const InScope&) = delete;
  InScope& operator=(const InScope&) = delete;
};

inline void fence(int order, MemoryScope scope) {
  keep_in_step(/*always_waits=*/false, Site::here());
  {
    const InScope in(scope);
    // g++ warns that ThreadSanitizer ignores fences, which is no fault of the program's.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wtsan"
#endif
    __atomic_thread_fence(order);
#pragma GCC diagnostic pop
  }
  switch_point();
}

struct Atomics {
  template <class T>
  static AtomicValue<T> load(T* address, int order, MemoryScope scope) {
    switch_point();
    const InScope in(scope);
    AtomicValue<T> value;
    __atomic_load(address, &value, order);
    return value;
  }

  template <class T>
  static void store(T* address, AtomicValue<T> value, int order, MemoryScope scope) {
    switch_point();
    const InScope in(scope);
    __atomic_store(address, &value, order);
  }

  template <class T>
  static bool compare_exchange(T* address, AtomicValue<T>* expected, AtomicValue<T> desired,
                               int success, int failure, MemoryScope scope) {
    switch_point();
    const InScope in(scope);
    return __atomic_compare_exchange(address, expected, &desired, false, success, failure);
  }

  /// Replaces the value by `change(value)` and returns the old one.
  template <class T, class Change>
  static AtomicValue<T> update(T* address, int order, MemoryScope scope, Change change) {
    switch_point();
    const InScope in(scope);
    AtomicValue<T> old;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    AtomicValue<T> desired = change(old);
    while (!__atomic_compare_exchange(address, &old, &desired, true, order, __ATOMIC_RELAXED)) {
      desired = change(old);
    }
    return old;
  }

  template <Rmw Op, class T>
  static AtomicValue<T> fetch(T* address, RmwOperand<Op, T> value, int order, MemoryScope scope) {
    if constexpr (Op == Rmw::exchange || (std::is_integral_v<T> && Op <= Rmw::bit_xor)) {
      switch_point();
      const InScope in(scope);
      if constexpr (Op == Rmw::add) {
        return __atomic_fetch_add(address, value, order);
      } else if constexpr (Op == Rmw::sub) {
        return __atomic_fetch_sub(address, value, order);
      } else if constexpr (Op == Rmw::bit_and) {
        return __atomic_fetch_and(address, value, order);
      } else if constexpr (Op == Rmw::bit_or) {
        return __atomic_fetch_or(address, value, order);
      } else if constexpr (Op == Rmw::bit_xor) {
        return __atomic_fetch_xor(address, value, order);
      } else {
        AtomicValue<T> old;
        __atomic_exchange(address, &value, &old, order);
        return old;
      }
    } else {
      return update(address, order, scope,
                    [value](AtomicValue<T> old) { return modified<Op>(old, value); });
    }
  }

  static void thread_fence(int order, MemoryScope scope) { fence(order, scope); }
};

}  // namespace belfry::hal::executor

#define BELFRY_ATOMIC_BUILTINS(Scope) \
  ::belfry::hal::AtomicBuiltins<::belfry::hal::executor::Atomics, Scope>

// NOLINTBEGIN(readability-identifier-naming)
#define BELFRY_ATOMIC_FORM(name, op, scope)                                 \
  template <class T>                                                        \
  std::remove_cv_t<T> name(T* address, std::remove_cv_t<T> value) {         \
    return belfry::hal::executor::Atomics::fetch<belfry::hal::Rmw::op>(     \
        address, value, __ATOMIC_RELAXED, belfry::hal::MemoryScope::scope); \
  }
#define BELFRY_ATOMIC_CAS(name, scope)                                                            \
  template <class T>                                                                              \
  std::remove_cv_t<T> name(T* address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value) { \
    belfry::hal::executor::Atomics::compare_exchange(address, &expected, value, __ATOMIC_RELAXED, \
                                                     __ATOMIC_RELAXED,                            \
                                                     belfry::hal::MemoryScope::scope);            \
    return expected;                                                                              \
  }

inline namespace belfry_cpu {

BELFRY_HIP_ATOMICS(BELFRY_ATOMIC_FORM, BELFRY_ATOMIC_CAS)
BELFRY_IN_EACH_SCOPE(BELFRY_ATOMIC_FORM, atomicInc, inc)
BELFRY_IN_EACH_SCOPE(BELFRY_ATOMIC_FORM, atomicDec, dec)
BELFRY_ATOMIC_FORM(unsafeAtomicAdd, add, device)

inline void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
inline void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
inline void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

}  // namespace belfry_cpu

#undef BELFRY_ATOMIC_CAS
#undef BELFRY_ATOMIC_FORM
// NOLINTEND(readability-identifier-naming)
