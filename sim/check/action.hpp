// Who made an access, and for a remote operation, how far it is known to have got. The shadow has
// one of these for each access that it remembers, so they are kept small.
#pragma once

#include <cstdint>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include "sim/check/clock.hpp"
#include "sim/check/sources.hpp"

namespace belfry::sim::check {

struct Context;

struct Action {
  Action(SiteId where, const Epoch& when, std::uint64_t lanes_or_value, bool operation = false)
      : is_operation(operation), site(where), epoch(when), bits(lanes_or_value) {}
  Action(const Action&) = delete;
  Action& operator=(const Action&) = delete;
  ~Action() = default;

  /// The lanes of the wave that made the same access at the same time. 0: it was not a lane's.
  [[nodiscard]] std::uint64_t lanes() const {
    if (!is_operation) return bits;
    return epoch.id.in_kernel() ? epoch.id.lane_bit() : 0;
  }

  std::uint32_t references : 31 = 0;
  std::uint32_t is_operation : 1;
  SiteId site;
  Epoch epoch;
  /// The lanes; or for an operation, the value of a put of one word.
  std::uint64_t bits;
};

inline void intrusive_ptr_add_ref(Action* action) { ++action->references; }
void intrusive_ptr_release(Action* action);

/// Its epoch is that of its issue.
struct Operation : Action {
  Operation(SiteId where, const Release& issue, Context& on, int to)
      : Action(where, issue.epoch, 0, /*operation=*/true),
        known(issue.clock),
        context(&on),
        target(static_cast<std::uint16_t>(to)) {}

  [[nodiscard]] Release issue() const { return {known, epoch}; }
  [[nodiscard]] bool is_complete_for(const Clock& clock) const;
  /// Whether a fence, their batch or the order of their queue keeps it ahead of `later`.
  [[nodiscard]] bool is_ahead_of(const Operation& later) const;
  [[nodiscard]] bool puts_same_word(const Operation& other) const {
    return word_bytes != 0 && word_bytes == other.word_bytes && word_start == other.word_start &&
           bits == other.bits;
  }

  Clock known;
  Context* context;
  /// The operation before it in a batch that has a signal.
  boost::intrusive_ptr<Operation> earlier_in_batch;
  /// Whoever knows its thread up to here knows all that matters of what came before it.
  std::uint64_t row_start = 0;
  std::uint32_t fences_known = 0;
  // These three are 0 until it has been.
  std::uint32_t quieted_by = 0;
  std::uint32_t fenced_by = 0;
  std::uint32_t seen_as = 0;
  /// The counter of the updates that are seen at its target.
  std::uint32_t sightings = 0;
  /// A wait that could have been met without it, though it adds to that word.
  SiteId doubted_at = 0;
  std::uint16_t target;
  /// For a put of one word: its size, and the low byte of its address.
  std::uint8_t word_bytes = 0;
  std::uint8_t word_start = 0;
  std::uint8_t lists = 0;         ///< How many OperationLists hold it.
  bool can_be_fenced : 1 = true;  ///< Gets are not.
  bool on_ordered_queue : 1 = false;
  bool stays_ahead : 1 = false;  ///< It is a write on such a queue.
  bool is_in_flags : 1 = false;
  bool signals_batch : 1 = false;
};

using ActionPointer = boost::intrusive_ptr<Action>;
using OperationPointer = boost::intrusive_ptr<Operation>;

}  // namespace belfry::sim::check
