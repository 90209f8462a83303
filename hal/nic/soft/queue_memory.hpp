#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/gpu/device_memory.hpp"
#include "hal/nic/nic.hpp"

namespace belfry::hal {

/// The rings, records, doorbells and completion queues of a software NIC's queue set. The doorbells
/// are in host memory that the poster can reach, and so is the rest unless it is asked to be in a
/// real GPU's.
class QueueMemory {
 public:
  enum class Prepared : std::uint8_t { all, none };

  /// Throws Error for a depth that no queue can have.
  QueueMemory(const QueueRequest& request, std::uint32_t first_number, std::uint64_t first_count,
              Prepared prepared = Prepared::all);

  /// Gives a pair its first state, which may touch all of its completion queue.
  void prepare(std::uint32_t index) const;

  /// Whose memory the rings, records and completion queues are in.
  [[nodiscard]] const Processor& owner() const { return in_gpu_.owner(); }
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
  bool poster_owns_;
  Mapping memory_;
  Mapping completions_;
  NicPages in_gpu_;  ///< If it is used: the rings, the records and then the completion queues.
};

}  // namespace belfry::hal
