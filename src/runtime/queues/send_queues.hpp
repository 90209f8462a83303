#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/error_channel.hpp>

#include "hal/gpu/device_memory.hpp"

namespace belfry {

/// Owns the counters and end words of some queue pairs of equal depth, whose posters all run on one
/// processor.
class SendQueues {
 public:
  /// The counts of WQEBBs and of groups start at `first_count`, to match the NIC's counters.
  SendQueues(const hal::Processor& poster, std::vector<hal::QueuePair> pairs,
             std::uint64_t first_count, bool count_doorbells);

  /// In the poster's memory.
  [[nodiscard]] detail::SendQueue* data() const { return queues_.data(); }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(pairs_.size()); }

  /// Lets a host thread await all that has been reserved so far, whoever the posters are. It only
  /// reads the posters' counters.
  void await_posted(const hal::ErrorChannel& errors) const;

  /// A snapshot of one queue's counters, which posters may be changing.
  struct Progress {
    detail::Position reserved;
    detail::Position completed;
    std::uint64_t doorbells;
  };
  [[nodiscard]] std::vector<Progress> progress() const;

 private:
  [[nodiscard]] hal::CqeKind read_cqe(const hal::QueuePair& pair, std::uint32_t ticket) const;

  hal::Processor poster_;
  std::vector<hal::QueuePair> pairs_;
  hal::DeviceArray<detail::QueueCursors> cursors_;
  hal::DeviceArray<std::uint64_t> group_ends_;
  hal::DeviceArray<detail::SendQueue> queues_;
};

}  // namespace belfry
