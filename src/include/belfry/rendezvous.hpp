// Two ways to start a job whose processes were not started by `belfry run`. Either may cover just
// some of a launcher's processes, and disjoint groups are separate jobs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace belfry {

/// Names a job to its PEs, and admits whoever holds it. Any process that shares a PE's host and
/// user makes it, and need not stay. The program takes the bytes to each PE, on any host, as it
/// likes.
using UniqueId = std::array<std::uint8_t, 128>;

/// A new one on every call. Throws Error if the host cannot be identified, or if the
/// environment has a bad setting.
UniqueId make_unique_id();

/// One PE's place in the job that `id` names.
struct Invitation {
  UniqueId id;
  int rank;
  int size;
};

/// Processes that can already talk to each other, such as those of an MPI communicator.
struct Rendezvous {
  int rank = 0;
  int size = 1;
  void* state = nullptr;
  /// Collective. Gives `all` every PE's `bytes` bytes in rank order, or returns false. It is called
  /// only while the runtime is being constructed, and on that thread.
  bool (*allgather)(void* state, const void* mine, void* all, std::size_t bytes) = nullptr;
  /// Tells the launcher that the job ends with `status`, once the cause has been shown. Any thread
  /// may call it, and the process then exits whether it returns or not. It may be null.
  void (*abort)(int status) = nullptr;
};

}  // namespace belfry
