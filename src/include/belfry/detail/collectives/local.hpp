// Copying and arithmetic within one PE, on memory that a host thread may be unable to follow.
#pragma once

#include <cstddef>

#include <belfry/detail/collectives/collective.hpp>
#include <belfry/hal/base/copy.hpp>

namespace belfry::detail {

/// All that a reduction knows of its type and its operator. `Math` is this or a KnownArithmetic.
struct Arithmetic {
  /// Sets `out[i]` to `left[i]` combined with `right[i]` for i = first, first + step and so on.
  void (*combine)(void* out, const void* left, const void* right, std::size_t count, unsigned first,
                  unsigned step);
  std::size_t element_bytes;
};

// For host threads. These go through the NIC for whatever is in GPU memory.
void copy_on_host(const ContextState& context, void* to, const void* from, std::size_t bytes);
void combine_on_host(const ContextState& context, const Arithmetic& arithmetic, std::byte* out,
                     const std::byte* left, const std::byte* right, std::size_t bytes);

inline namespace BELFRY_PLATFORM {

/// Calls `action(i)` for each i below `count`, each on one of the group's threads.
template <class Group, class Index, class Action>
BELFRY_INLINE void share_out(Index count, Action action) {
  Group::sync();
  for (Index i = Group::rank(); i < count; i += Group::size()) action(i);
  Group::sync();
}

template <class Group>
BELFRY_OUTLINED void copy_here(const Collective& collective, void* to, const void* from,
                               std::size_t bytes) {
  if (bytes == 0 || to == from) return;
  if (!hal::in_kernel()) {
    BELFRY_GPU_OR_HOST(void(collective), copy_on_host(*collective.context, to, from, bytes));
    return;
  }
  Group::sync();
  hal::copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, Group::rank(),
            Group::size());
  Group::sync();
}

/// `out` may be `left` or `right`.
template <class Group, class Math>
BELFRY_OUTLINED void combine_here(const Collective& collective, const Math& arithmetic,
                                  std::byte* out, const std::byte* left, const std::byte* right,
                                  std::size_t bytes) {
  if (!hal::in_kernel()) {
    BELFRY_GPU_OR_HOST(void(collective),
                       combine_on_host(*collective.context, arithmetic, out, left, right, bytes));
    return;
  }
  Group::sync();
  arithmetic.combine(out, left, right, bytes / arithmetic.element_bytes, Group::rank(),
                     Group::size());
  Group::sync();
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::detail
