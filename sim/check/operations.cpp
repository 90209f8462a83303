#include "sim/check/operations.hpp"

#include <climits>
#include <utility>

namespace belfry::sim::check {

bool Operation::is_complete_for(const Clock& clock) const {
  return (quieted_by != 0 && clock.count(context->unquieted.counter) >= quieted_by) ||
         (seen.time != 0 && clock.covers(seen)) || (whole && whole->is_complete_for(clock));
}

bool Operation::is_fenced_before(const Operation& later) const {
  if (whole) return whole->is_fenced_before(later);
  return later.can_be_fenced && context == later.context && target == later.target &&
         fenced_by != 0 && fenced_by <= later.fences_known;
}

void OperationList::push(const OperationPointer& operation) {
  if (items_.size() == items_.capacity()) {
    items_.erase(items_.begin(),
                 items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
    std::erase_if(items_, [](const auto& item) { return item.expired(); });
    items_.reserve(2 * items_.size());
  }
  items_.push_back(operation);
}

Context& Operations::context_of(const Thread& thread, const void* address) {
  const auto [entry, is_new] = contexts_.try_emplace({thread.who.pe, address});
  if (is_new) entry->second = {{threads_->new_counter()}, {threads_->new_counter()}};
  return entry->second;
}

OperationPointer Operations::issue(Thread& thread, const hal::Call& call) {
  Context& context = context_of(thread, call.context);
  if (thread.row_start == 0 || call.kind != hal::Call::Kind::atomic)
    thread.row_start = thread.now.time;
  auto operation = std::make_shared<Operation>(
      thread.release(), &context, call.pe, call.kind != hal::Call::Kind::get,
      thread.clock.count(context.unfenced.counter), thread.row_start);
  if (call.blocking && (call.kind == hal::Call::Kind::get || call.update.fetches)) return operation;
  const std::pair key{thread.now.id, call.pe};
  context.unquieted.by_thread_and_target[key].push(operation);
  if (operation->can_be_fenced) context.unfenced.by_thread_and_target[key].push(operation);
  return operation;
}

/// Marks the open operations that are ordered before the thread's call.
template <class Mark>
void Operations::cover(Thread& thread, Context::Open& open, int target, Mark mark) {
  auto& lists = open.by_thread_and_target;
  // Other threads' operations need another look only once this one has heard something.
  Thread::Survey& last = thread.surveys.at(open.counter % thread.surveys.size());
  const Thread::Survey now{open.counter, thread.news, target};
  const bool only_own = std::exchange(last, now) == now;
  bool any = false;
  for (auto list = only_own ? lists.lower_bound({thread.now.id, INT_MIN}) : lists.begin();
       list != lists.end() && (!only_own || list->first.first == thread.now.id);) {
    if (target == hal::Call::every_pe || target == list->first.second) {
      list->second.take_while([&](const OperationPointer& operation) {
        if (!thread.knows(operation->issue.epoch)) return false;
        if (!std::exchange(any, true)) ++open.count;
        mark(operation, open.count);
        return true;
      });
    }
    list = list->second.empty() ? lists.erase(list) : std::next(list);
  }
  thread.clock.learn({{open.counter}, open.count});
  thread.fenced = thread.release();
  thread.row_start = 0;
}

void Operations::fence(Thread& thread, const void* address, int target) {
  Context& context = context_of(thread, address);
  cover(thread, context.unfenced, target,
        [&](const OperationPointer& operation, std::uint64_t number) {
          operation->fenced_by = number;
          context.fenced[operation->target].push(operation);
        });
}

void Operations::quiet(Thread& thread, const void* address, int target) {
  // Or operations that nobody fences would pile up for that.
  fence(thread, address, target);
  cover(thread, context_of(thread, address).unquieted, target,
        [](const OperationPointer& operation, std::uint64_t number) {
          operation->quieted_by = number;
        });
}

Epoch Operations::land(Operation& operation) {
  if (operation.seen.time != 0) return operation.seen;
  Epoch& seen = seen_[operation.target];
  if (seen.time++ == 0) seen.id = {threads_->new_counter()};
  operation.seen = seen;
  operation.context->fenced[operation.target].take_while([&](const OperationPointer& earlier) {
    if (earlier->fenced_by > operation.fences_known) return false;
    if (earlier->seen.time == 0) earlier->seen = seen;
    return true;
  });
  return seen;
}

}  // namespace belfry::sim::check
