#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace belfry {

/// The kinds of call that a context counts. A call by a wave or a work-group counts once.
enum class Operation : std::uint8_t {
  put,
  get,
  put_signal,
  atomic,
  fetching_atomic,
  fence,
  quiet,
  wait,
  collective,
};
constexpr std::size_t operation_kinds = 9;

/// The traffic to one PE, that of collectives included.
struct PeerStats {
  std::uint64_t operations;  ///< Transfers and atomics, whether by NIC or by loads and stores.
  std::uint64_t bytes;       ///< What those moved.
  std::uint64_t wqes;
  /// The doorbells of the queue that serves the PE. DC queues serve several, and are listed under
  /// the first.
  std::uint64_t doorbells;
};

/// Counted only if Settings::stats is on.
struct Stats {
  std::array<std::uint64_t, operation_kinds> operations{};
  std::vector<PeerStats> peers;  ///< By PE.

  [[nodiscard]] std::uint64_t count(Operation kind) const {
    return operations.at(static_cast<std::size_t>(kind));
  }

  Stats& operator+=(const Stats& other);
  Stats& operator-=(const Stats& other);
};

}  // namespace belfry
