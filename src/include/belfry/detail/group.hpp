// The three sets of threads that can make one call together. On the host each is just the caller.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/lanes.hpp>

namespace belfry::detail {
inline namespace BELFRY_PLATFORM {

// sync() also orders memory within the group. broadcast() gives all its threads rank 0's value.

struct Thread {
  static constexpr hal::Callers callers = hal::Callers::thread;

  BELFRY_HD static unsigned rank() { return 0; }
  BELFRY_HD static unsigned size() { return 1; }
  BELFRY_HD static void sync() {}
  BELFRY_HD static std::uint64_t broadcast(std::uint64_t value) { return value; }
};

struct Wave {
  static constexpr hal::Callers callers = hal::Callers::wave;

  BELFRY_HD static unsigned rank() { return hal::lane_id(); }
  /// The last wave of a block may be partial.
  BELFRY_HD static unsigned size() {
    const unsigned before = hal::thread_in_block() - hal::lane_id();
    return hal::smaller(hal::wave_size(), hal::threads_in_block() - before);
  }
  BELFRY_HD static void sync() { hal::sync_wave(lanes()); }
  BELFRY_HD static std::uint64_t broadcast(std::uint64_t value) {
    sync();
    return hal::shuffle(lanes(), value, 0);
  }

 private:
  BELFRY_HD static hal::Lanes lanes() { return ~hal::Lanes{0} >> (hal::most_lanes - size()); }
};

struct WorkGroup {
  static constexpr hal::Callers callers = hal::Callers::work_group;

  BELFRY_HD static unsigned rank() { return hal::thread_in_block(); }
  BELFRY_HD static unsigned size() { return hal::threads_in_block(); }
  BELFRY_HD static void sync() { hal::sync_block(); }
  BELFRY_HD static std::uint64_t broadcast(std::uint64_t value) {
    return hal::broadcast_block(value);
  }
};

/// Runs `action` on one thread, after all that the group did before and before all it does next.
template <class Group, class Action>
BELFRY_INLINE auto once(Action action) {
  using Result = decltype(action());
  Group::sync();
  if constexpr (std::is_void_v<Result>) {
    if (Group::rank() == 0) action();
    Group::sync();
  } else {
    // Wide enough for the result, however odd its size.
    struct Words {
      std::uint64_t at[(sizeof(Result) + 7) / 8];
    } words{};
    Result result{};
    if (Group::rank() == 0) result = action();
    if (Group::size() == 1) return result;
    __builtin_memcpy(&words, static_cast<const void*>(&result), sizeof(Result));
    for (std::uint64_t& word : words.at) word = Group::broadcast(word);
    __builtin_memcpy(static_cast<void*>(&result), &words, sizeof(Result));
    return result;
  }
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
