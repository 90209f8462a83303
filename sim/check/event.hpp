// What the PEs of a checked job tell `belfry check`, in the order in which it happened. Both ends
// are one build of Belfry, so nothing here is stored or versioned.
#pragma once

#include <cstdint>

namespace belfry::sim::check {

struct Event {
  enum class Kind : std::uint8_t {
    /// The executable's load bias, first and last address. Flags: some of it was built with
    /// --check.
    /// Payload: its path.
    process,
    instrumented,  ///< The process said that it had no such code, but has now loaded some.
    site,          ///< Payload: a line "offset path" for each frame, innermost first.
    heap,          ///< Base, bytes, PE.
    thread,        ///< For a lane: its stream's thread, its block, its number in the block.
    thread_end,
    kernel,  ///< Blocks, resident blocks, threads in a block below its device. Flags: lanes in a
             ///< wave.
    kernel_end,
    barrier,  ///< Block, the wave's first thread or the barrier's number, its lanes. Flags: the
              ///< BarrierScope.
    named_arrival,  ///< The barrier's number. Flags: whether it waits there.
    release,        ///< Object, turn.
    acquire,        ///< Object, turn.
    read,           ///< Address, bytes.
    write,          ///< Address, bytes.
    unchanged,      ///< The last write or store of this stream's lanes left its bytes as they were.
    storage,        ///< Payload: a hal::Storage.
    forget,         ///< Address, bytes: the memory has been freed. Flags: the program did it.
    // The payload of these three is a hal::Ordering.
    load,      ///< Address, bytes, value: a volatile or atomic one. Flags: WordFlags.
    store,     ///< Address, bytes, value. Flags: WordFlags.
    fence,     ///< Flags: WordFlags.
    arrive,    ///< At a group call: a digest of its arguments. Flags: the Callers.
    call,      ///< The value of a put of one word, and whether it is one. Payload: a hal::Call.
    call_end,  ///< Its result.
    touch,     ///< Flags: whether it writes. Payload: a hal::Extent.
    look,      ///< Flags: it is a test, not a wait. Payload: a hal::Look.
    repeat,    ///< Address, bytes below the word's PE plus one, value: it has loaded that again.
    refusal,   ///< Payload: the reason.
    hang,      ///< Flags: whether it is certain.
    job_end,
    mpi,  ///< A posting's number. Flags: an MpiStep.
    /// The process joins a job whose PEs are not numbered as the launcher's processes are. Events
    /// keep the launcher's numbers, except in a hal::CollectiveCall. Payload: a uint16_t for each
    /// PE.
    members,
  };

  /// `modifies`: it is half of an atomic update. `repeats`: a loop has done the same before.
  /// `reads_data`: it is a kernel's relaxed or volatile load, and no part of a poll.
  enum WordFlags : std::uint8_t { value_known = 1, modifies = 2, repeats = 4, reads_data = 8 };

  Kind kind;
  std::uint8_t flags = 0;
  std::uint16_t payload_bytes = 0;
  std::uint16_t pe = 0;
  std::uint16_t job = 0;  ///< 0 is the launcher's.
  /// These two are numbered from 1 in each PE, and defined before their first use.
  std::uint32_t thread = 0;
  std::uint32_t site = 0;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
};

}  // namespace belfry::sim::check
