#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace belfry::hal {

/// A failure or a delay that a software NIC injects. `--fault` describes the same in text.
struct Fault {
  enum class Kind : std::uint8_t {
    delay,        ///< Each WQE from `wqe` on waits for a random time of up to `time`.
    stall,        ///< The NIC fetches nothing for `time`. It still answers its peers.
    error,        ///< The WQE is not executed, and completes with `syndrome`.
    link_down,    ///< The port sends and answers nothing more.
    kill,         ///< The PE dies.
    revoke,       ///< Peers lose access to all the PE's memory.
    tiny_queues,  ///< Every send queue of the job has two WQEBBs.
    wrap,         ///< Every queue counter of the job starts just below its greatest value.
    fail_queues,  ///< All the process's queue pairs enter the error state. Only on `belfry vnic`.
  };

  Kind kind = Kind::delay;
  /// The PE whose NIC has the fault. If unset, every PE for a delay, and otherwise PE 0.
  std::optional<int> pe{};
  /// The fault strikes just before the NIC fetches this WQE, counting from 1 over all its queues.
  std::uint64_t wqe = 1;
  /// If unset, 100 us for a delay and 10 ms for a stall.
  std::optional<std::chrono::nanoseconds> time{};
  /// As in a CQE. The default is a remote access error.
  std::uint8_t syndrome = 0x13;
};

}  // namespace belfry::hal
