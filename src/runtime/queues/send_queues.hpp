#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <belfry/detail/queue/send_queue.hpp>
#include <belfry/hal/base/error_channel.hpp>

#include "hal/gpu/device_memory.hpp"

namespace belfry {

/// Owns what one processor's posters keep for some queue pairs of equal depth.
class SendQueues {
 public:
  /// The queues start with `first_count` WQEBBs and groups behind them, as their NIC's do.
  SendQueues(const hal::Processor& poster, std::vector<hal::QueuePair> pairs,
             std::uint64_t first_count, bool count_doorbells);

  /// In the poster's memory.
  [[nodiscard]] const detail::SendQueue* data() const { return queues_.data(); }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(pairs_.size()); }

  /// Lets a host thread await all that has been reserved so far, whoever the posters are. It writes
  /// none of their words.
  void await_posted(const hal::ErrorChannel& errors) const;

  /// A look at each queue, while posters may be at work.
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
