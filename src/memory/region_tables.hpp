#pragma once

#include <cstddef>
#include <span>

#include <belfry/detail/state.hpp>
#include <belfry/hal/mlx5.hpp>

#include "hal/memory.hpp"

namespace belfry {

/// A region as the host knows it, before a side has copied its tables into its own memory.
struct RegionPlan {
  detail::Region region;  ///< Without its three pointers.
  std::size_t max_chunks;
  std::span<const hal::mlx5::Be32> local_keys;
  std::span<const hal::mlx5::Be32> remote_keys;  ///< Empty unless it is symmetric.
  std::span<std::byte* const> copies;            ///< Likewise.
};

/// One side's copy of a region's tables.
class RegionTables {
 public:
  RegionTables() = default;
  RegionTables(const hal::Processor& processor, const RegionPlan& plan) {
    replace(processor, plan);
  }

  /// Keeps the memory if the tables are as long as before, because freeing it would wait for
  /// kernels.
  void replace(const hal::Processor& processor, const RegionPlan& plan) {
    if (local_keys_.size() != plan.max_chunks || copies_.size() != plan.copies.size()) {
      local_keys_ = {processor, plan.max_chunks};
      remote_keys_ = {processor, plan.max_chunks * plan.copies.size()};
      copies_ = {processor, plan.copies.size()};
    }
    copies_.write(0, plan.copies);
    region_ = plan.region;
    region_.local_keys = local_keys_.data();
    region_.remote_keys = remote_keys_.data();
    region_.copies = copies_.data();
    known_chunks_ = 0;
    follow(plan);
  }

  [[nodiscard]] const detail::Region& region() const { return region_; }

  /// Adds the keys of new chunks. Those of the old ones may be in use.
  void follow(const RegionPlan& plan) {
    const std::size_t known_remote = known_chunks_ * plan.copies.size();
    local_keys_.write(known_chunks_, plan.local_keys.subspan(known_chunks_));
    remote_keys_.write(known_remote, plan.remote_keys.subspan(known_remote));
    known_chunks_ = plan.local_keys.size();
    region_.size = plan.region.size;
  }

 private:
  detail::Region region_{};
  std::size_t known_chunks_ = 0;
  hal::DeviceArray<hal::mlx5::Be32> local_keys_;
  hal::DeviceArray<hal::mlx5::Be32> remote_keys_;
  hal::DeviceArray<std::byte*> copies_;
};

}  // namespace belfry
