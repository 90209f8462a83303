// Atomic accesses with a stated order and scope, on each platform. All are relaxed but
// load_acquire; the fences of barriers.hpp give the rest of the ordering.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/audit_hooks.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/base/task.hpp>
#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal {

/// Makes an access on the host's processor. Each one acquires and releases, whatever was asked:
/// that is free on x86, and lets ThreadSanitizer follow without understanding fences. Whether the
/// stated order would have been enough is for the audit to judge.
template <class T>
[[gnu::always_inline]] inline T apply_on_host(AtomicKind kind, T* word, T operand, T expected) {
  switch (kind) {
    case AtomicKind::load: return __atomic_load_n(word, __ATOMIC_ACQUIRE);
    case AtomicKind::store: __atomic_store_n(word, operand, __ATOMIC_RELEASE); return 0;
    case AtomicKind::exchange: return __atomic_exchange_n(word, operand, __ATOMIC_ACQ_REL);
    case AtomicKind::add: return __atomic_fetch_add(word, operand, __ATOMIC_ACQ_REL);
    case AtomicKind::bit_and: return __atomic_fetch_and(word, operand, __ATOMIC_ACQ_REL);
    case AtomicKind::bit_or: return __atomic_fetch_or(word, operand, __ATOMIC_ACQ_REL);
    case AtomicKind::bit_xor: return __atomic_fetch_xor(word, operand, __ATOMIC_ACQ_REL);
    case AtomicKind::compare_swap: break;
  }
  __atomic_compare_exchange_n(word, &expected, operand, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return expected;
}

inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_NVIDIA_PASS)

// PTX has no 8-bit registers, and lets a narrow access use a wider one.
#define BELFRY_PTX_SIZED(statement, prefix) \
  if constexpr (sizeof(T) == 1) {           \
    statement(prefix ".b8");                \
  } else if constexpr (sizeof(T) == 2) {    \
    statement(prefix ".b16");               \
  } else if constexpr (sizeof(T) == 4) {    \
    statement(prefix ".b32");               \
  } else {                                  \
    statement(prefix ".b64");               \
  }
#define BELFRY_PTX_SCOPED(statement, prefix)   \
  if constexpr (S == Scope::block) {           \
    BELFRY_PTX_SIZED(statement, prefix ".cta") \
  } else if constexpr (S == Scope::device) {   \
    BELFRY_PTX_SIZED(statement, prefix ".gpu") \
  } else {                                     \
    BELFRY_PTX_SIZED(statement, prefix ".sys") \
  }
#define BELFRY_PTX_LOAD(op) asm volatile(op " %0, [%1];" : "=l"(wide) : "l"(word) : "memory")
#define BELFRY_PTX_STORE(op) asm volatile(op " [%1], %0;" : : "l"(wide), "l"(word) : "memory")
// Told that the word is global, ptxas adds no fallback for shared memory or the stack, and does not
// wait for a result that nobody uses.
#define BELFRY_PTX_UPDATE_AS(op, kind)                                              \
  asm volatile(op                                                                   \
               : "=" kind(old)                                                      \
               : "l"(__cvta_generic_to_global(word)), kind(operand), kind(expected) \
               : "memory")
#define BELFRY_PTX_UPDATE_IN(scope, name, operands)                                               \
  if constexpr (sizeof(T) == 4) {                                                                 \
    BELFRY_PTX_UPDATE_AS("atom.relaxed" scope ".global." name "32 %0, [%1], " operands ";", "r"); \
  } else {                                                                                        \
    BELFRY_PTX_UPDATE_AS("atom.relaxed" scope ".global." name "64 %0, [%1], " operands ";", "l"); \
  }
#define BELFRY_PTX_UPDATE(kind, name, operands)                \
  if constexpr (K == AtomicKind::kind && S == Scope::device) { \
    BELFRY_PTX_UPDATE_IN(".gpu", name, operands)               \
  } else if constexpr (K == AtomicKind::kind) {                \
    BELFRY_PTX_UPDATE_IN(".sys", name, operands)               \
  }

template <AtomicKind K, Order O, Scope S, class T>
BELFRY_INLINE T access(T* word, T operand, T expected) {
  if constexpr (K == AtomicKind::load || K == AtomicKind::store) {
    std::uint64_t wide = operand;
    if constexpr (K == AtomicKind::store) {
      BELFRY_PTX_SCOPED(BELFRY_PTX_STORE, "st.relaxed")
    } else if constexpr (O == Order::acquire) {
      BELFRY_PTX_SCOPED(BELFRY_PTX_LOAD, "ld.acquire")
    } else {
      BELFRY_PTX_SCOPED(BELFRY_PTX_LOAD, "ld.relaxed")
    }
    return static_cast<T>(wide);
  } else {
    static_assert(S != Scope::block, "see block_locks.hpp");
    T old;
    BELFRY_PTX_UPDATE(exchange, "exch.b", "%2")
    BELFRY_PTX_UPDATE(add, "add.u", "%2")
    BELFRY_PTX_UPDATE(bit_and, "and.b", "%2")
    BELFRY_PTX_UPDATE(bit_or, "or.b", "%2")
    BELFRY_PTX_UPDATE(bit_xor, "xor.b", "%2")
    BELFRY_PTX_UPDATE(compare_swap, "cas.b", "%3, %2")
    return old;
  }
}

#undef BELFRY_PTX_SIZED
#undef BELFRY_PTX_SCOPED
#undef BELFRY_PTX_LOAD
#undef BELFRY_PTX_STORE
#undef BELFRY_PTX_UPDATE_AS
#undef BELFRY_PTX_UPDATE_IN
#undef BELFRY_PTX_UPDATE

#elif defined(BELFRY_AMD_PASS)

template <AtomicKind K, Order O, Scope S, class T>
BELFRY_INLINE T access(T* word, T operand, T expected) {
  constexpr int scope = S == Scope::block    ? __HIP_MEMORY_SCOPE_WORKGROUP
                        : S == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                             : __HIP_MEMORY_SCOPE_SYSTEM;
  constexpr int order = O == Order::acquire ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
  if constexpr (K == AtomicKind::load) {
    return __hip_atomic_load(word, order, scope);
  } else if constexpr (K == AtomicKind::store) {
    __hip_atomic_store(word, operand, order, scope);
    return 0;
  } else if constexpr (K == AtomicKind::exchange) {
    return __hip_atomic_exchange(word, operand, order, scope);
  } else if constexpr (K == AtomicKind::add) {
    // LLVM before 19 turns an add of a known 0 into an or, which cannot cross PCIe.
    if constexpr (S == Scope::system) asm("" : "+v"(operand));
    return __hip_atomic_fetch_add(word, operand, order, scope);
  } else if constexpr (K != AtomicKind::compare_swap && S == Scope::system) {
    // The word may be across PCIe, whose only atomics are add, swap and compare-swap.
    const auto changed = [operand](T old) -> T {
      if constexpr (K == AtomicKind::bit_and) return old & operand;
      return K == AtomicKind::bit_or ? old | operand : old ^ operand;
    };
    T old = __hip_atomic_load(word, order, scope);
    while (!__hip_atomic_compare_exchange_strong(word, &old, changed(old), order, order, scope)) {
    }
    return old;
  } else if constexpr (K == AtomicKind::bit_and) {
    return __hip_atomic_fetch_and(word, operand, order, scope);
  } else if constexpr (K == AtomicKind::bit_or) {
    return __hip_atomic_fetch_or(word, operand, order, scope);
  } else if constexpr (K == AtomicKind::bit_xor) {
    return __hip_atomic_fetch_xor(word, operand, order, scope);
  } else {
    __hip_atomic_compare_exchange_strong(word, &expected, operand, order, order, scope);
    return expected;
  }
}

#else

template <AtomicKind K, Order O, Scope S, class T>
BELFRY_HD inline T access(T* word, T operand, T expected) {
  if (executor::in_kernel()) {
    executor::switch_point();
  } else if (current_task().scheduler != nullptr) {
    offer_host();
  }
  if (AuditHooks* audit_hooks = current_task().audit_hooks) {
    return static_cast<T>(audit_hooks->perform({word, sizeof(T), K, O, S, operand, expected}));
  }
  return apply_on_host(K, word, operand, expected);
}

#endif

/// How many independent loads are worth issuing before the first is needed.
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
constexpr std::uint32_t loads_in_flight = 12;
#else
constexpr std::uint32_t loads_in_flight = 2;
#endif

template <Scope S, class T>
BELFRY_INLINE T load(const T* word) {
  return access<AtomicKind::load, Order::relaxed, S, T>(const_cast<T*>(word), 0, 0);
}

template <Scope S, class T>
BELFRY_INLINE T load_acquire(const T* word) {
  return access<AtomicKind::load, Order::acquire, S, T>(const_cast<T*>(word), 0, 0);
}

template <Scope S, class T>
BELFRY_INLINE void store(T* word, Unsigned<sizeof(T)> value) {
  access<AtomicKind::store, Order::relaxed, S, T>(word, value, 0);
}

/// Reads a word that the host seldom changes, where either value will do until the caller has
/// synchronised with it by other means. A GPU may keep it in its nearest cache.
BELFRY_INLINE std::uint64_t load_setting(const std::uint64_t* word) {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  return *word;
#else
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

/// A descriptor in global memory, whose changes are as load_setting() says. NVIDIA's GPUs load it
/// here and at once, in wide pieces. Their compiler would otherwise load each field where it is
/// used, and the trips to the cache would not overlap.
template <class T>
BELFRY_INLINE decltype(auto) load_descriptor(const T& stored) {
#if defined(BELFRY_NVIDIA_PASS)
  static_assert(alignof(T) == 16);
  struct {
    std::uint64_t words[sizeof(T) / 8];
  } copy;
#pragma unroll
  for (unsigned i = 0; i < sizeof(T) / 8; i += 2) {
    asm volatile("ld.global.v2.b64 {%0, %1}, [%2];"
                 : "=l"(copy.words[i]), "=l"(copy.words[i + 1])
                 : "l"(__cvta_generic_to_global(&stored) + 8 * i)
                 : "memory");
  }
  return bit_cast<T>(copy);
#else
  return stored;
#endif
}

/// A read-modify-write other than compare-swap. Gives the old value.
template <AtomicKind K, Scope S, class T>
BELFRY_INLINE T update(T* word, Unsigned<sizeof(T)> operand) {
  return access<K, Order::relaxed, S, T>(word, operand, 0);
}

template <Scope S, class T>
BELFRY_INLINE T fetch_add(T* word, Unsigned<sizeof(T)> addend) {
  return update<AtomicKind::add, S>(word, addend);
}

template <Scope S, class T>
BELFRY_INLINE T exchange(T* word, Unsigned<sizeof(T)> value) {
  return update<AtomicKind::exchange, S>(word, value);
}

/// Gives the old value, which equals `expected` if the word was changed.
template <Scope S, class T>
BELFRY_INLINE T compare_swap(T* word, Unsigned<sizeof(T)> expected, Unsigned<sizeof(T)> value) {
  return access<AtomicKind::compare_swap, Order::relaxed, S, T>(word, value, expected);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
