// What a thread does inside an MPI call, as the flags of an Event of kind `mpi`.
#pragma once

#include <cstdint>

namespace belfry::sim::check {

/// The event's first value is the number of a posting: a message, or a part in a collective.
enum class MpiStep : std::uint8_t {
  post,  ///< The posting stands for all that the thread has done so far.
  take,  ///< What the thread does next follows that.
  /// The payload of these two is the call that it waits in.
  await_message,
  await_member,
  resume,
  /// Its call does not fit the posting's. Payload: a line each for the summary, the posting's call,
  /// its own call and the remedy.
  mismatch,
};

}  // namespace belfry::sim::check
