#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/memory.hpp"
#include "hal/nic.hpp"

namespace belfry::hal {

/// The rings, records, doorbells and completion queues of a software NIC's queue set, in host
/// memory that the poster can reach.
class HostRings {
 public:
  enum class Prepared : std::uint8_t { all, none };

  /// Throws Error for a depth that no queue can have.
  HostRings(const QueueRequest& request, std::uint32_t first_number, std::uint64_t first_count,
            Prepared prepared = Prepared::all);

  /// Gives a pair its first state, which may touch all of its completion queue.
  void prepare(std::uint32_t index) const;

  /// Its trap is null.
  [[nodiscard]] QueuePair pair(std::uint32_t index) const;
  [[nodiscard]] std::span<std::byte> bytes() const { return {memory_.data(), memory_.size()}; }
  [[nodiscard]] std::span<std::byte> completion_bytes() const {
    return {completions_.data(), completions_.size()};
  }

 private:
  std::uint32_t count_;
  std::uint32_t depth_;
  std::uint32_t first_number_;
  std::uint64_t first_count_;
  Mapping memory_;
  Mapping completions_;
};

}  // namespace belfry::hal
