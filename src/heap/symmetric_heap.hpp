#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <belfry/detail/state.hpp>
#include <belfry/hal/mlx5.hpp>

#include "hal/memory.hpp"
#include "hal/nic.hpp"
#include "src/bootstrap.hpp"
#include "src/topology.hpp"

namespace belfry {

/// The memory behind the symmetric heap. All its addresses are set aside at once, but pinning is
/// slow, so it is committed and registered in chunks as it is needed.
class SymmetricHeap {
 public:
  /// What WQEs call the heap's first byte.
  static constexpr std::uint64_t nic_address = std::uint64_t{1} << 44;

  SymmetricHeap(std::size_t capacity, const Topology& topology, hal::Nic& nic);

  /// Collective. Finds the heaps of the PEs on this node.
  void meet(Bootstrap& bootstrap);
  /// Collective. Makes sure that the first `bytes` can be reached, and gives whether that took new
  /// chunks.
  bool commit(std::size_t bytes, Bootstrap& bootstrap);

  [[nodiscard]] std::byte* base() const { return memory_.data(); }
  [[nodiscard]] std::size_t max_chunks() const { return memory_.size() >> chunk_shift_; }
  /// Without its three tables, which each side copies into its own memory.
  [[nodiscard]] detail::SymmetricRegion region() const;
  [[nodiscard]] std::span<const hal::mlx5::Be32> local_keys() const { return local_keys_; }
  [[nodiscard]] std::span<const hal::mlx5::Be32> remote_keys() const { return remote_keys_; }
  [[nodiscard]] std::span<std::byte* const> copies() const { return copies_; }

 private:
  Topology topology_;
  hal::Nic* nic_;
  std::uint32_t chunk_shift_;
  bool processor_atomics_ = false;
  hal::Mapping memory_;
  std::vector<hal::Mapping> neighbours_;
  std::vector<std::byte*> copies_;
  std::vector<std::unique_ptr<hal::Registration>> chunks_;
  std::vector<hal::mlx5::Be32> local_keys_;
  std::vector<hal::mlx5::Be32> remote_keys_;
};

}  // namespace belfry
