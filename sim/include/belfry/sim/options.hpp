#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <belfry/sim/fault.hpp>

namespace belfry::sim {

/// Everything that can be varied about a simulated NIC. All the NICs of a job need the same.
struct Options {
  /// Report a queue word that is read, or written again, without being ordered after its write. It
  /// follows host threads and emulated lanes, not real GPUs.
  bool audit = false;
  /// The port is Ethernet, so DC needs the full address vector.
  bool roce = false;
  /// 8-byte atomic replies are big-endian, as on a NIC that lacks the host-order mode.
  bool big_endian_replies = false;
  /// Send every request as a packet, even where the requester could reach the memory itself.
  bool packets_only = false;
  /// Print each doorbell, WQE and completion on standard error.
  bool wire = false;
  /// The tasks that share out the queues of real GPUs. With a seed or a fault there is one.
  int threads = 1;
  /// The port's limit on the length of one message.
  std::uint32_t max_message = std::uint32_t{1} << 30;
  /// The WQEBBs and completions that a new queue counts as already done. A value just below a power
  /// of two makes counters wrap early.
  std::uint64_t first_count = 0;
  /// What a DC initiator must present to this NIC's target.
  std::uint64_t dc_key = 0xbe1f4dc0ffee;
  /// Chooses among all that a NIC may legally do. Without one, or a fault, it does everything at
  /// once and in order.
  std::optional<std::uint64_t> seed{};
  /// Under a seed, nothing overtakes a write on its way to the same NIC, as on a fabric without
  /// adaptive routing.
  bool queue_order = false;
  /// Kernels may not see what the NIC writes to the memory of an emulated GPU until they flush it.
  bool withholds_writes = false;
  std::vector<Fault> faults{};

  /// Whether a write, read or atomic stays behind earlier writes only if it is strongly ordered.
  [[nodiscard]] bool writes_may_overtake() const { return seed && !queue_order; }
};

/// What a NIC has seen, so that a test can prove that it reached a rare case.
struct Marks {
  std::uint64_t doorbells = 0;
  std::uint64_t wqes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t completions = 0;
  std::uint64_t errors = 0;  ///< Error CQEs other than flushes.
  std::uint64_t flushes = 0;
  std::uint64_t full_rings = 0;    ///< Doorbells that left no WQEBB free.
  std::uint64_t wrapped_wqes = 0;  ///< WQEs that ran over the end of their ring.
  std::uint64_t index_wraps = 0;   ///< Times that a queue's 16-bit index passed 0.
  std::uint64_t completion_laps = 0;
  std::uint64_t packets = 0;           ///< Requests that the responder's own task served.
  std::uint64_t overtakes = 0;         ///< Packets that went ahead of an older WQE of their queue.
  std::uint64_t shuffled_packets = 0;  ///< Packets that were not the next of their message.
  std::uint64_t streak_wqes = 0;      ///< Inline writes that were checked against the write before.
  std::uint64_t withheld_writes = 0;  ///< Received writes that kernels could not see at once.
  std::uint64_t longest_message = 0;

  Marks& operator+=(const Marks& other);
};

}  // namespace belfry::sim
