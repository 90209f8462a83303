// When a remote operation is promised to be over.
//
// That is not when it happened to be. An operation is complete for a thread only if the thread has
// heard of a quiet that covered it, or of a flag that was seen behind it. Each context numbers its
// quiets and its fences, each PE numbers the updates that are seen there, and clocks carry those
// numbers as they do times.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sim/check/threads.hpp"

namespace belfry::sim::check {

struct Context;

struct Operation {
  [[nodiscard]] bool is_complete_for(const Clock& clock) const;
  /// Whether a fence keeps it ahead of `later`.
  [[nodiscard]] bool is_fenced_before(const Operation& later) const;

  Release issue;
  Context* context;
  int target;
  /// Gets are not.
  bool can_be_fenced;
  std::uint64_t fences_known;
  /// Whoever knows its thread up to here knows all that matters of what came before it.
  std::uint64_t row_start;
  // These three are 0 until it has been.
  std::uint64_t quieted_by = 0;
  std::uint64_t fenced_by = 0;
  Epoch seen{};
  /// A wait that could have been met without it, though it adds to that word.
  Origin doubted_at{};
  /// If this is only the part that a wait has seen of a longer put.
  std::shared_ptr<Operation> whole{};
};

using OperationPointer = std::shared_ptr<Operation>;

/// Operations in the order of their issue. It forgets those that nothing else remembers.
class OperationList {
 public:
  void push(const OperationPointer& operation);
  /// Removes them from the front for as long as `take(operation)` gives true.
  template <class Take>
  void take_while(Take take) {
    for (; first_ < items_.size(); ++first_) {
      const OperationPointer operation = items_[first_].lock();
      if (operation && !take(operation)) return;
    }
  }
  [[nodiscard]] bool empty() const { return first_ == items_.size(); }

 private:
  std::vector<std::weak_ptr<Operation>> items_;
  std::size_t first_ = 0;
};

struct Context {
  /// Those that a quiet, or a fence, has yet to cover.
  struct Open {
    std::uint32_t counter;
    std::uint64_t count = 0;
    std::map<std::pair<ClockId, int>, OperationList> by_thread_and_target{};
  };

  Open unquieted;
  Open unfenced;
  std::map<int, OperationList> fenced{};  ///< By target.
};

class Operations {
 public:
  explicit Operations(Threads& threads) : threads_(&threads) {}

  OperationPointer issue(Thread& thread, const hal::Call& call);
  /// `address` is the context's, and `target` may be every PE.
  void fence(Thread& thread, const void* address, int target);
  void quiet(Thread& thread, const void* address, int target);
  /// The operation has been seen to land, and so has all that was fenced before it. Gives what a
  /// clock must cover to know that.
  Epoch land(Operation& operation);

 private:
  Context& context_of(const Thread& thread, const void* address);
  template <class Mark>
  void cover(Thread& thread, Context::Open& open, int target, Mark mark);

  Threads* threads_;
  std::map<std::pair<std::uint32_t, const void*>, Context> contexts_;
  std::map<int, Epoch> seen_;  ///< By PE.
};

}  // namespace belfry::sim::check
