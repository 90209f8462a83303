// When a remote operation is promised to be over.
//
// That is not when it happened to be. An operation is complete for a thread only if the thread has
// heard of a quiet that covered it, or of a flag that was seen behind it. Each context numbers its
// quiets and its fences, each PE numbers the updates that are seen there, and clocks carry those
// numbers as they do times.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sim/check/action.hpp"
#include "sim/check/threads.hpp"

namespace belfry::sim::check {

/// Operations in the order of their issue. It forgets those that only lists remember.
class OperationList {
 public:
  void push(const OperationPointer& operation);
  /// Removes them from the front for as long as `take(operation)` gives true.
  template <class Take>
  void take_while(Take take) {
    for (; first_ < items_.size(); ++first_) {
      OperationPointer& operation = items_[first_];
      if (!is_forgotten(*operation) && !take(operation)) return;
      --operation->lists;
      operation.reset();
    }
  }
  [[nodiscard]] bool empty() const { return first_ == items_.size(); }

 private:
  static bool is_forgotten(const Operation& operation) {
    return operation.references == operation.lists;
  }

  std::vector<OperationPointer> items_;
  std::size_t first_ = 0;
};

/// A number that clocks carry, for the fences or quiets of a context or the sightings at a PE.
struct Counter {
  /// Throws Error when the numbers run out.
  std::uint32_t next();
  [[nodiscard]] Epoch epoch() const { return {{id}, count}; }

  std::uint32_t id = 0;
  std::uint32_t count = 0;
};

struct Context {
  /// Those that a fence, or after that a quiet, has yet to cover.
  struct Open {
    Counter counter;
    std::map<std::pair<ClockId, int>, OperationList> by_thread_and_target{};
    std::uint64_t erasures = 0;
  };

  /// Those that have landed once a later one to the same PE has.
  struct Ahead {
    OperationList fenced;
    std::map<ClockId, OperationList> queued_by_thread;
  };

  Open unfenced;
  Open unquieted;
  std::map<int, Ahead> ahead{};  ///< By target.
};

class Operations {
 public:
  explicit Operations(Threads& threads) : threads_(&threads) {}

  OperationPointer issue(Thread& thread, const hal::Call& call, SiteId site);
  /// `address` is the context's, and `target` may be every PE.
  void fence(Thread& thread, const void* address, int target);
  void quiet(Thread& thread, const void* address, int target);
  /// The operation has been seen to land, and so has all that was ahead of it. Gives what a clock
  /// must cover to know that.
  Epoch land(Operation& operation);
  /// The same if only a part of it has been seen.
  Epoch land_those_ahead(const Operation& operation);

 private:
  Context& context_of(const Thread& thread, const void* address);
  static OperationList& list_of(Thread& thread, Context::Open& open, int target);
  Counter& sightings_at(int target);
  void join_batch(const Thread& thread, const OperationPointer& operation, hal::Call::Part part);
  template <class Mark>
  void cover(Thread& thread, Context::Open& open, int target, Mark mark);

  Threads* threads_;
  std::map<std::pair<std::uint32_t, const void*>, Context> contexts_;
  std::vector<Counter> sightings_;  ///< By PE.
  /// By thread: the latest operation of a batch whose signal is still to come.
  std::map<ClockId, OperationPointer> open_batches_;
};

}  // namespace belfry::sim::check
