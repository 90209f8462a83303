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
template <class Unit, std::size_t Batch>
BELFRY_INLINE void copy_in_units(std::byte* to, const std::byte* from, std::size_t bytes,
                                 unsigned rank, unsigned size) {
  const std::size_t head = smaller(bytes, -reinterpret_cast<std::uintptr_t>(to) % sizeof(Unit));
  const std::size_t units = (bytes - head) / sizeof(Unit);
  BELFRY_ROLLED
  for (std::size_t i = rank; i < head; i += size) to[i] = from[i];

  auto* out = reinterpret_cast<Unit*>(to + head);
  const auto* in = reinterpret_cast<const Unit*>(from + head);
  // Several loads are in flight before the first store waits for one.
  std::size_t i = rank;
  BELFRY_ROLLED
  for (; i + (Batch - 1) * size < units; i += Batch * size) {
    Unit held[Batch];
    for (std::size_t k = 0; k < Batch; ++k) held[k] = in[i + k * size];
    for (std::size_t k = 0; k < Batch; ++k) out[i + k * size] = held[k];
  }
  BELFRY_ROLLED
  for (; i < units; i += size) out[i] = in[i];

  BELFRY_ROLLED
  for (i = head + units * sizeof(Unit) + rank; i < bytes; i += size) to[i] = from[i];
}

template <std::size_t Batch>
BELFRY_INLINE void copy_in_batches(std::byte* to, const std::byte* from, std::size_t bytes,
                                   unsigned rank, unsigned size) {
  const auto skew = reinterpret_cast<std::uintptr_t>(to) ^ reinterpret_cast<std::uintptr_t>(from);
  if (skew % sizeof(mlx5::Segment) == 0) {
    copy_in_units<mlx5::Segment, Batch>(to, from, bytes, rank, size);
  } else if (skew % sizeof(std::uint32_t) == 0) {
    copy_in_units<std::uint32_t, Batch>(to, from, bytes, rank, size);
  } else {
    BELFRY_ROLLED
    for (std::size_t i = rank; i < bytes; i += size) to[i] = from[i];
  }
}

BELFRY_HD inline void copy(std::byte* to, const std::byte* from, std::size_t bytes, unsigned rank,
                           unsigned size) {
  copy_in_batches<8>(to, from, bytes, rank, size);
}

/// One thread's copy. Any put may need it, so it keeps to few registers.
BELFRY_OUTLINED void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  copy_in_batches<4>(to, from, bytes, 0, 1);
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
