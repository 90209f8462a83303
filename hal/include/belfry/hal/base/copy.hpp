// Copying by loads and stores, shared among the threads of a group.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/nic/mlx5.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)

/// Copies in units of `Unit`. `to` and `from` must be equally far from its alignment.
template <class Unit>
BELFRY_INLINE void copy_in_units(std::byte* to, const std::byte* from, std::size_t bytes,
                                 unsigned rank, unsigned size) {
  const std::size_t head = smaller(bytes, -reinterpret_cast<std::uintptr_t>(to) % sizeof(Unit));
  const std::size_t units = (bytes - head) / sizeof(Unit);
  for (std::size_t i = rank; i < head; i += size) to[i] = from[i];

  auto* out = reinterpret_cast<Unit*>(to + head);
  const auto* in = reinterpret_cast<const Unit*>(from + head);
  // Several loads are in flight before the first store waits for one.
  constexpr std::size_t batch = 8;
  std::size_t i = rank;
  for (; i + (batch - 1) * size < units; i += batch * size) {
    Unit held[batch];
    for (std::size_t k = 0; k < batch; ++k) held[k] = in[i + k * size];
    for (std::size_t k = 0; k < batch; ++k) out[i + k * size] = held[k];
  }
  for (; i < units; i += size) out[i] = in[i];

  for (i = head + units * sizeof(Unit) + rank; i < bytes; i += size) to[i] = from[i];
}

BELFRY_HD inline void copy(std::byte* to, const std::byte* from, std::size_t bytes,
                           unsigned rank = 0, unsigned size = 1) {
  const auto skew = reinterpret_cast<std::uintptr_t>(to) ^ reinterpret_cast<std::uintptr_t>(from);
  if (skew % sizeof(mlx5::Segment) == 0) {
    copy_in_units<mlx5::Segment>(to, from, bytes, rank, size);
  } else if (skew % sizeof(std::uint32_t) == 0) {
    copy_in_units<std::uint32_t>(to, from, bytes, rank, size);
  } else {
    for (std::size_t i = rank; i < bytes; i += size) to[i] = from[i];
  }
}

#else

/// Every thread of a group of `size` calls it with its own `rank`. Emulated lanes take turns on one
/// core, so here one of them does it all.
BELFRY_INLINE void copy(std::byte* to, const std::byte* from, std::size_t bytes, unsigned rank = 0,
                        unsigned /*size*/ = 1) {
  if (rank == 0) __builtin_memmove(to, from, bytes);
}

#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
