#pragma once

#include <cstddef>
#include <span>

#include <belfry/detail/state.hpp>
#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/gpu/device_memory.hpp"

namespace belfry {

/// A region as the host knows it, before a side has copied its tables into its own memory.
struct RegionPlan {
  detail::Region region;  ///< Without its pointers to tables.
  std::size_t max_chunks;
  std::span<const hal::Mkey> lkeys;
  std::span<const hal::Mkey> rkeys;           ///< Empty unless it is symmetric.
  std::span<std::byte* const> copies;         ///< Likewise.
  std::span<const hal::Mkey> payload_keys{};  ///< Empty: payloads use `rkeys`.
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
    if (lkeys_.size() != plan.max_chunks || copies_.size() != plan.copies.size()) {
      lkeys_ = {processor, plan.max_chunks};
      rkeys_ = {processor, plan.max_chunks * plan.copies.size()};
      copies_ = {processor, plan.copies.size()};
      if (!plan.payload_keys.empty()) payload_keys_ = {processor, rkeys_.size()};
    }
    copies_.write(0, plan.copies);
    region_ = plan.region;
    region_.lkeys = lkeys_.data();
    region_.rkeys = rkeys_.data();
    region_.payload_keys = (plan.payload_keys.empty() ? rkeys_ : payload_keys_).data();
    region_.copies = copies_.data();
    known_chunks_ = 0;
    follow(plan);
  }

  [[nodiscard]] const detail::Region& region() const { return region_; }

  /// Adds the keys of new chunks. Those of the old ones may be in use.
  void follow(const RegionPlan& plan) {
    const std::size_t known_remote = known_chunks_ * plan.copies.size();
    lkeys_.write(known_chunks_, plan.lkeys.subspan(known_chunks_));
    rkeys_.write(known_remote, plan.rkeys.subspan(known_remote));
    if (!plan.payload_keys.empty()) {
      payload_keys_.write(known_remote, plan.payload_keys.subspan(known_remote));
    }
    known_chunks_ = plan.lkeys.size();
    region_.size = plan.region.size;
  }

 private:
  detail::Region region_{};
  std::size_t known_chunks_ = 0;
  hal::DeviceArray<hal::Mkey> lkeys_;
  hal::DeviceArray<hal::Mkey> rkeys_;
  hal::DeviceArray<hal::Mkey> payload_keys_;
  hal::DeviceArray<std::byte*> copies_;
};

}  // namespace belfry
