// Registered scratch memory, lent out one buffer at a time: reply buffers for the replies of
// fetching operations, and staging buffers for local memory that has no key.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/detail/queue/build.hpp>
#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/lanes.hpp>
#include <belfry/hal/nic/barriers.hpp>

namespace belfry::detail {

struct ScratchPool {
  std::byte* memory;
  NicAddress name;
  std::uint32_t buffer_bytes;
  std::uint32_t count;  ///< A power of two.
  /// In the posters' memory: whether each buffer is taken, then a count that spreads out the
  /// takers.
  std::uint32_t* taken;
};

inline namespace BELFRY_PLATFORM {

/// Calls `use(memory, name)` with a buffer that is the caller's until it returns, by when the NIC
/// must have finished with it. `use` must not ask for another.
template <class Use>
BELFRY_INLINE void with_scratch(const ScratchPool& pool, const hal::ErrorChannel& errors, Use use) {
  using hal::Scope;
  // A lane takes, uses and frees its buffer within one turn of a loop that the wave leaves
  // together. Under lockstep, one that left with its buffer would hold it until its neighbours had
  // got theirs.
  const hal::Lanes together = hal::active_lanes();
  const hal::ConvergedScope converged(together);
  bool served = false;
  for (std::uint32_t attempt = 0;; ++attempt) {
    if (!served) {
      const std::uint32_t index =
          hal::fetch_add<Scope::device>(pool.taken + pool.count, 1) & (pool.count - 1);
      if (hal::exchange<Scope::device>(pool.taken + index, 1) == 0) {
        // These two fences pair up between one user of the buffer and the next.
        hal::fence<Scope::device>();
        const std::size_t offset = std::size_t{index} * pool.buffer_bytes;
        use(pool.memory + offset, NicAddress{pool.name.address + offset, pool.name.key});
        hal::fence<Scope::device>();
        hal::store<Scope::device>(pool.taken + index, 0);
        served = true;
      }
    }
    if (hal::ballot(together, !served) == 0) return;
    hal::keep_waiting(errors, attempt, hal::Watch::vacancy(pool.taken, pool.count));
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
