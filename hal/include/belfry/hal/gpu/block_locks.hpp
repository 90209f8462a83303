// Locks among the threads of one block: the 32 bits of a word in its shared memory. An atomic there
// stays on the block's own processor, whereas one on global memory goes to the shared cache.
#pragma once

#include <cstdint>

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

/// How often a lock is worth trying again at once, if its holder keeps it for two fences.
constexpr std::uint32_t lock_retries = BELFRY_GPU_OR_HOST(1024, 1);

/// `Count` words of the block's shared memory, not initialized. Only kernels that reach this
/// function pay for them.
template <unsigned Count>
BELFRY_HD std::uint32_t* block_words() {
#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)
  __shared__ std::uint32_t words[Count];
  return words;
#else
  static constexpr char key = 0;
  return static_cast<std::uint32_t*>(
      executor::block_storage(&key, Count * sizeof(std::uint32_t), alignof(std::uint32_t)));
#endif
}

/// Gives whether the caller has taken the lock. It never waits, and acquires nothing.
BELFRY_INLINE bool try_lock_in_block(std::uint32_t* locks, std::uint32_t bit) {
#if defined(BELFRY_NVIDIA_PASS)
  std::uint32_t old;
  asm volatile("atom.relaxed.cta.shared.or.b32 %0, [%1], %2;"
               : "=r"(old)
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(locks))), "r"(bit)
               : "memory");
#else
  const std::uint32_t old = update<AtomicKind::bit_or, Scope::block>(locks, bit);
#endif
  return (old & bit) == 0;
}

/// Releases nothing.
BELFRY_INLINE void unlock_in_block(std::uint32_t* locks, std::uint32_t bit) {
#if defined(BELFRY_NVIDIA_PASS)
  asm volatile("red.relaxed.cta.shared.and.b32 [%0], %1;"
               :
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(locks))), "r"(~bit)
               : "memory");
#else
  update<AtomicKind::bit_and, Scope::block>(locks, ~bit);
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
