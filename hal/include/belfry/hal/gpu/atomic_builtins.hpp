// clang's __hip_atomic_*, __scoped_atomic_* and __builtin_amdgcn_ atomics and fences, for the
// platforms whose compilers lack them. The platform defines BELFRY_ATOMIC_BUILTINS as an
// AtomicBuiltins on its own atomics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/ordering.hpp>
#include <belfry/hal/base/platform.hpp>

// NOLINTBEGIN(readability-identifier-naming)
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

#ifndef __MEMORY_SCOPE_SYSTEM
#define __MEMORY_SCOPE_SYSTEM 0
#define __MEMORY_SCOPE_DEVICE 1
#define __MEMORY_SCOPE_WRKGRP 2
#define __MEMORY_SCOPE_WVFRNT 3
#define __MEMORY_SCOPE_SINGLE 4
#endif
// NOLINTEND(readability-identifier-naming)

namespace belfry::hal {

/// How a read-modify-write changes its word.
enum class Rmw : std::uint8_t {
  exchange,
  add,
  sub,
  bit_and,
  bit_or,
  bit_xor,
  nand,
  min,
  max,
  inc,
  dec,
};

inline namespace BELFRY_PLATFORM {

/// The type of an operand, which converts to what the pointer points at.
template <class T>
using AtomicValue = std::remove_cv_t<T>;

/// The same for a read-modify-write, where a pointer is moved by an integer.
template <Rmw Op, class T>
using RmwOperand =
    std::conditional_t<std::is_pointer_v<T> && Op != Rmw::exchange, std::ptrdiff_t, AtomicValue<T>>;

/// Whether `value` takes the place of `old` as the minimum or the maximum. Floats follow LLVM's
/// `atomicrmw fmin` on AMD GPUs: any number beats a NaN, and -0 is below +0.
template <Rmw Op, class T>
BELFRY_HD bool displaces(T old, T value) {
  const T low = Op == Rmw::min ? value : old;
  const T high = Op == Rmw::min ? old : value;
  if constexpr (std::is_floating_point_v<T>) {
    if (old != old) return true;  // NOLINT(misc-redundant-expression)
    if (low == 0 && high == 0) return 1 / low < 1 / high;
  }
  return low < high;
}

/// What a read-modify-write stores. Integers wrap, and pointers move by bytes.
template <Rmw Op, class T>
BELFRY_HD T modified([[maybe_unused]] T old, RmwOperand<Op, T> value) {
  if constexpr (Op == Rmw::exchange) {
    return value;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(modified<Op>(reinterpret_cast<std::ptrdiff_t>(old), value));
  } else if constexpr (Op == Rmw::min || Op == Rmw::max) {
    return displaces<Op>(old, value) ? value : old;
  } else if constexpr (Op == Rmw::inc) {
    return static_cast<T>(old >= value ? 0 : old + 1);
  } else if constexpr (Op == Rmw::dec) {
    return static_cast<T>(old == 0 || old > value ? value : old - 1);
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    using Bits = std::make_unsigned_t<T>;
    return static_cast<T>(modified<Op>(static_cast<Bits>(old), static_cast<Bits>(value)));
  } else if constexpr (Op == Rmw::add) {
    return static_cast<T>(old + value);
  } else if constexpr (Op == Rmw::sub) {
    return static_cast<T>(old - value);
  } else if constexpr (Op == Rmw::bit_and) {
    return static_cast<T>(old & value);
  } else if constexpr (Op == Rmw::bit_or) {
    return static_cast<T>(old | value);
  } else if constexpr (Op == Rmw::bit_xor) {
    return static_cast<T>(old ^ value);
  } else {
    return static_cast<T>(~(old & value));
  }
}

// Each family numbers or names the scopes in its own way. As in clang, an unknown one is the
// system.

struct HipScope {
  BELFRY_INLINE HipScope(int number)
      : scope(number >= __HIP_MEMORY_SCOPE_SINGLETHREAD && number <= __HIP_MEMORY_SCOPE_AGENT
                  ? static_cast<MemoryScope>(number - __HIP_MEMORY_SCOPE_SINGLETHREAD)
                  : MemoryScope::system) {}
  MemoryScope scope;
};

struct ClangScope {
  BELFRY_INLINE ClangScope(int number)
      : scope(number >= __MEMORY_SCOPE_DEVICE && number <= __MEMORY_SCOPE_SINGLE
                  ? static_cast<MemoryScope>(__MEMORY_SCOPE_SINGLE - number)
                  : MemoryScope::system) {}
  MemoryScope scope;
};

/// "agent", "workgroup", "wavefront" or "singlethread", with or without "-one-as".
struct AmdgcnScope {
  BELFRY_INLINE AmdgcnScope(const char* name)
      : scope(name[0] == 'a'   ? MemoryScope::device
              : name[0] == 's' ? MemoryScope::thread
              : name[0] != 'w' ? MemoryScope::system
              : name[1] == 'a' ? MemoryScope::wave
                               : MemoryScope::work_group) {}
  MemoryScope scope;
};

/// `Atomics` has load, store, compare_exchange, fetch<Rmw> and thread_fence.
template <class Atomics, class Scope>
struct AtomicBuiltins {
  template <class T>
  BELFRY_INLINE static AtomicValue<T> load_n(T* at, int order, Scope in) {
    return Atomics::load(at, order, in.scope);
  }
  template <class T>
  BELFRY_INLINE static void load(T* at, AtomicValue<T>* value, int order, Scope in) {
    *value = load_n(at, order, in);
  }

  template <class T>
  BELFRY_INLINE static void store_n(T* at, AtomicValue<T> value, int order, Scope in) {
    Atomics::store(at, value, order, in.scope);
  }
  template <class T>
  BELFRY_INLINE static void store(T* at, const AtomicValue<T>* value, int order, Scope in) {
    store_n(at, *value, order, in);
  }

  template <Rmw Op, class T>
  BELFRY_INLINE static AtomicValue<T> fetch_op(T* at, RmwOperand<Op, T> value, int order,
                                               Scope in) {
    // Only the __hip_atomic family moves a pointer by elements.
    if constexpr (std::is_same_v<Scope, HipScope> && std::is_pointer_v<T> && Op != Rmw::exchange) {
      value *= static_cast<std::ptrdiff_t>(sizeof(std::remove_pointer_t<T>));
    }
    return Atomics::template fetch<Op>(at, value, order, in.scope);
  }
  template <Rmw Op, class T>
  BELFRY_INLINE static AtomicValue<T> op_fetch(T* at, RmwOperand<Op, T> value, int order,
                                               Scope in) {
    return modified<Op>(fetch_op<Op>(at, value, order, in), value);
  }
  template <class T>
  BELFRY_INLINE static void exchange(T* at, const AtomicValue<T>* value, AtomicValue<T>* old,
                                     int order, Scope in) {
    *old = fetch_op<Rmw::exchange>(at, *value, order, in);
  }

  // A GPU's compare-and-swap never fails spuriously, so the weak ones are strong.
  template <class T>
  BELFRY_INLINE static bool compare_exchange_strong(T* at, AtomicValue<T>* expected,
                                                    AtomicValue<T> desired, int success,
                                                    int failure, Scope in) {
    return Atomics::compare_exchange(at, expected, desired, success, failure, in.scope);
  }
  template <class T>
  BELFRY_INLINE static bool compare_exchange_n(T* at, AtomicValue<T>* expected,
                                               AtomicValue<T> desired, bool /*weak*/, int success,
                                               int failure, Scope in) {
    return compare_exchange_strong(at, expected, desired, success, failure, in);
  }
  template <class T>
  BELFRY_INLINE static bool compare_exchange(T* at, AtomicValue<T>* expected,
                                             const AtomicValue<T>* desired, bool /*weak*/,
                                             int success, int failure, Scope in) {
    return compare_exchange_strong(at, expected, *desired, success, failure, in);
  }

  template <class... AddressSpaces>
  BELFRY_INLINE static void thread_fence(int order, Scope in, AddressSpaces... /*spaces*/) {
    Atomics::thread_fence(order, in.scope);
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#define BELFRY_IN_EACH_SCOPE(X, name, op) \
  X(name, op, device) X(name##_system, op, system) X(name##_block, op, work_group)

/// Calls X(name, Rmw, MemoryScope) and CAS(name, MemoryScope) for the functions of HIP that every
/// such platform has to define.
// clang-format off
#define BELFRY_HIP_ATOMICS(X, CAS)                                                        \
  BELFRY_IN_EACH_SCOPE(X, atomicAdd, add)                                                 \
  BELFRY_IN_EACH_SCOPE(X, atomicSub, sub)                                                 \
  BELFRY_IN_EACH_SCOPE(X, atomicExch, exchange)                                           \
  BELFRY_IN_EACH_SCOPE(X, atomicAnd, bit_and)                                             \
  BELFRY_IN_EACH_SCOPE(X, atomicOr, bit_or)                                               \
  BELFRY_IN_EACH_SCOPE(X, atomicXor, bit_xor)                                             \
  BELFRY_IN_EACH_SCOPE(X, atomicMin, min)                                                 \
  BELFRY_IN_EACH_SCOPE(X, atomicMax, max)                                                 \
  X(unsafeAtomicMin, min, device) X(unsafeAtomicMax, max, device)                         \
  X(safeAtomicAdd, add, device) X(safeAtomicMin, min, device) X(safeAtomicMax, max, device) \
  CAS(atomicCAS, device) CAS(atomicCAS_system, system) CAS(atomicCAS_block, work_group)
// clang-format on

// Macros, because clang has builtins of these names even when it compiles for a CPU.
// NOLINTBEGIN(readability-identifier-naming)
#define BELFRY_BUILTIN(Scope, name) BELFRY_ATOMIC_BUILTINS(::belfry::hal::Scope)::name
#define BELFRY_FETCH_OP(Scope, op) BELFRY_BUILTIN(Scope, fetch_op)<::belfry::hal::Rmw::op>
#define BELFRY_OP_FETCH(op) BELFRY_BUILTIN(ClangScope, op_fetch)<::belfry::hal::Rmw::op>

#define __hip_atomic_load(...) BELFRY_BUILTIN(HipScope, load_n)(__VA_ARGS__)
#define __hip_atomic_store(...) BELFRY_BUILTIN(HipScope, store_n)(__VA_ARGS__)
#define __hip_atomic_compare_exchange_strong(...) \
  BELFRY_BUILTIN(HipScope, compare_exchange_strong)(__VA_ARGS__)
#define __hip_atomic_compare_exchange_weak(...) __hip_atomic_compare_exchange_strong(__VA_ARGS__)
#define __hip_atomic_exchange(...) BELFRY_FETCH_OP(HipScope, exchange)(__VA_ARGS__)
#define __hip_atomic_fetch_add(...) BELFRY_FETCH_OP(HipScope, add)(__VA_ARGS__)
#define __hip_atomic_fetch_sub(...) BELFRY_FETCH_OP(HipScope, sub)(__VA_ARGS__)
#define __hip_atomic_fetch_and(...) BELFRY_FETCH_OP(HipScope, bit_and)(__VA_ARGS__)
#define __hip_atomic_fetch_or(...) BELFRY_FETCH_OP(HipScope, bit_or)(__VA_ARGS__)
#define __hip_atomic_fetch_xor(...) BELFRY_FETCH_OP(HipScope, bit_xor)(__VA_ARGS__)
#define __hip_atomic_fetch_min(...) BELFRY_FETCH_OP(HipScope, min)(__VA_ARGS__)
#define __hip_atomic_fetch_max(...) BELFRY_FETCH_OP(HipScope, max)(__VA_ARGS__)

#define __scoped_atomic_load(...) BELFRY_BUILTIN(ClangScope, load)(__VA_ARGS__)
#define __scoped_atomic_load_n(...) BELFRY_BUILTIN(ClangScope, load_n)(__VA_ARGS__)
#define __scoped_atomic_store(...) BELFRY_BUILTIN(ClangScope, store)(__VA_ARGS__)
#define __scoped_atomic_store_n(...) BELFRY_BUILTIN(ClangScope, store_n)(__VA_ARGS__)
#define __scoped_atomic_exchange(...) BELFRY_BUILTIN(ClangScope, exchange)(__VA_ARGS__)
#define __scoped_atomic_compare_exchange(...) \
  BELFRY_BUILTIN(ClangScope, compare_exchange)(__VA_ARGS__)
#define __scoped_atomic_compare_exchange_n(...) \
  BELFRY_BUILTIN(ClangScope, compare_exchange_n)(__VA_ARGS__)
#define __scoped_atomic_thread_fence(...) BELFRY_BUILTIN(ClangScope, thread_fence)(__VA_ARGS__)
#define __scoped_atomic_exchange_n(...) BELFRY_FETCH_OP(ClangScope, exchange)(__VA_ARGS__)
#define __scoped_atomic_fetch_add(...) BELFRY_FETCH_OP(ClangScope, add)(__VA_ARGS__)
#define __scoped_atomic_fetch_sub(...) BELFRY_FETCH_OP(ClangScope, sub)(__VA_ARGS__)
#define __scoped_atomic_fetch_and(...) BELFRY_FETCH_OP(ClangScope, bit_and)(__VA_ARGS__)
#define __scoped_atomic_fetch_or(...) BELFRY_FETCH_OP(ClangScope, bit_or)(__VA_ARGS__)
#define __scoped_atomic_fetch_xor(...) BELFRY_FETCH_OP(ClangScope, bit_xor)(__VA_ARGS__)
#define __scoped_atomic_fetch_nand(...) BELFRY_FETCH_OP(ClangScope, nand)(__VA_ARGS__)
#define __scoped_atomic_fetch_min(...) BELFRY_FETCH_OP(ClangScope, min)(__VA_ARGS__)
#define __scoped_atomic_fetch_max(...) BELFRY_FETCH_OP(ClangScope, max)(__VA_ARGS__)
#define __scoped_atomic_add_fetch(...) BELFRY_OP_FETCH(add)(__VA_ARGS__)
#define __scoped_atomic_sub_fetch(...) BELFRY_OP_FETCH(sub)(__VA_ARGS__)
#define __scoped_atomic_and_fetch(...) BELFRY_OP_FETCH(bit_and)(__VA_ARGS__)
#define __scoped_atomic_or_fetch(...) BELFRY_OP_FETCH(bit_or)(__VA_ARGS__)
#define __scoped_atomic_xor_fetch(...) BELFRY_OP_FETCH(bit_xor)(__VA_ARGS__)
#define __scoped_atomic_nand_fetch(...) BELFRY_OP_FETCH(nand)(__VA_ARGS__)
#define __scoped_atomic_min_fetch(...) BELFRY_OP_FETCH(min)(__VA_ARGS__)
#define __scoped_atomic_max_fetch(...) BELFRY_OP_FETCH(max)(__VA_ARGS__)

#define __builtin_amdgcn_fence(...) BELFRY_BUILTIN(AmdgcnScope, thread_fence)(__VA_ARGS__)
#define __builtin_amdgcn_atomic_inc32(...) BELFRY_FETCH_OP(AmdgcnScope, inc)(__VA_ARGS__)
#define __builtin_amdgcn_atomic_inc64(...) BELFRY_FETCH_OP(AmdgcnScope, inc)(__VA_ARGS__)
#define __builtin_amdgcn_atomic_dec32(...) BELFRY_FETCH_OP(AmdgcnScope, dec)(__VA_ARGS__)
#define __builtin_amdgcn_atomic_dec64(...) BELFRY_FETCH_OP(AmdgcnScope, dec)(__VA_ARGS__)
// NOLINTEND(readability-identifier-naming)
