#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <belfry/hal/queue_pair.hpp>

#include "hal/decoder.hpp"
#include "sim/audit.hpp"

namespace belfry::sim {

/// The NIC's end of a send ring. Software writes the slots, the record and the doorbell; this only
/// reads them. Its counts are of slots, and never wrap:
///
///   retired <= fetched <= limit <= retired + depth
///
/// Where software breaks the rules in a way that a NIC would not notice, it says how.
class SendRing {
 public:
  using Mistake = std::optional<std::string>;

  SendRing(const hal::QueuePair& pair, std::uint64_t first_slot, std::size_t max_segments,
           Audit* audit);

  [[nodiscard]] bool has_work() const { return fetched_ != limit_; }
  [[nodiscard]] bool is_full() const { return limit_ - retired_ == pair_.depth; }
  [[nodiscard]] std::uint64_t fetched() const { return fetched_; }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }

  /// Whether the doorbell holds a value that take_doorbell() has not seen.
  [[nodiscard]] bool has_new_doorbell() const;
  /// Takes the limit from the record.
  Mistake take_doorbell();
  /// Likewise, where the doorbell is shared and somebody else has seen it rung.
  Mistake take_record();

  /// Copies out the next WQE, or as much of it as a NIC would take.
  Mistake fetch(std::span<const std::byte>& wqe);
  /// Checks that the payload of the last WQE fetched was published with it.
  Mistake check_payload(const std::byte* payload, std::size_t bytes);
  /// A CQE is about to tell software that all the slots fetched so far are free.
  void retire();

 private:
  [[nodiscard]] const hal::mlx5::Segment* segment(std::uint64_t slot, std::uint32_t index) const;
  Mistake extend_to(std::uint32_t record);
  Mistake check_published(std::uint32_t index);

  hal::QueuePair pair_;
  Audit* audit_;
  std::uint64_t retired_;
  std::uint64_t fetched_;
  std::uint64_t limit_;
  std::uint64_t last_fetched_ = 0;  ///< The first slot of the last WQE fetched.
  std::atomic<std::uint64_t> last_doorbell_{0};
  std::optional<std::uint16_t> last_index_;
  Audit::Epochs published_;
  std::vector<hal::mlx5::Segment> copy_;
};

}  // namespace belfry::sim
