#include "sim/check/operations.hpp"

#include <climits>
#include <utility>

#include <belfry/hal/base/error.hpp>

namespace belfry::sim::check {

void intrusive_ptr_release(Action* action) {
  if (--action->references != 0) return;
  if (action->is_operation) {
    delete static_cast<Operation*>(action);
  } else {
    delete action;
  }
}

bool Operation::is_complete_for(const Clock& clock) const {
  return (quieted_by != 0 && clock.count(context->unquieted.counter.id) >= quieted_by) ||
         (seen_as != 0 && clock.count(sightings) >= seen_as);
}

bool Operation::is_ahead_of(const Operation& later) const {
  if (context != later.context || target != later.target) return false;
  if (later.can_be_fenced && fenced_by != 0 && fenced_by <= later.fences_known) return true;
  if (later.signals_batch && can_be_fenced) {
    for (const Operation* part = &later; part != nullptr; part = part->earlier_in_batch.get()) {
      if (part->earlier_in_batch == this) return true;
    }
  }
  return stays_ahead && later.on_ordered_queue &&
         (epoch.id == later.epoch.id ? epoch.time < later.epoch.time : later.known.covers(epoch));
}

void OperationList::push(const OperationPointer& operation) {
  if (items_.size() == items_.capacity()) {
    first_ = 0;
    std::erase_if(items_, [](const OperationPointer& item) {
      if (item && !is_forgotten(*item)) return false;
      if (item) --item->lists;
      return true;
    });
    items_.reserve(2 * items_.size());
  }
  items_.push_back(operation);
  ++operation->lists;
}

std::uint32_t Counter::next() {
  if (count == UINT32_MAX)
    throw Error("a PE has made over 4 billion fences, quiets or waits; check a shorter run");
  return ++count;
}

Context& Operations::context_of(const Thread& thread, const void* address) {
  const auto [entry, is_new] = contexts_.try_emplace({thread.who.pe, address});
  if (is_new) {
    entry->second.unfenced.counter.id = threads_->owners().new_counter();
    entry->second.unquieted.counter.id = threads_->owners().new_counter();
  }
  return entry->second;
}

Counter& Operations::sightings_at(int target) {
  while (std::ssize(sightings_) <= target) sightings_.push_back({threads_->owners().new_counter()});
  return sightings_[target];
}

OperationList& Operations::list_of(Thread& thread, Context::Open& open, int target) {
  const auto is_it = [&](const Thread::RecentList& recent) {
    return recent.counter == open.counter.id && recent.target == target &&
           recent.erasures == open.erasures;
  };
  auto& [latest, older] = thread.recent_lists;
  if (is_it(latest)) return *latest.list;
  std::swap(latest, older);
  if (!is_it(latest))
    latest = {open.counter.id, target, open.erasures,
              &open.by_thread_and_target[{thread.now.id, target}]};
  return *latest.list;
}

void Operations::join_batch(const Thread& thread, const OperationPointer& operation,
                            hal::Call::Part part) {
  const auto open = open_batches_.try_emplace(thread.now.id).first;
  if (part != hal::Call::Part::first) operation->earlier_in_batch = open->second;
  open->second = operation;
  operation->signals_batch = part == hal::Call::Part::signal;
  if (operation->signals_batch) open_batches_.erase(open);
}

OperationPointer Operations::issue(Thread& thread, const hal::Call& call, SiteId site) {
  Context& context = context_of(thread, call.context);
  if (thread.row_start == 0 || call.kind != hal::Call::Kind::atomic)
    thread.row_start = thread.now.time;
  OperationPointer operation = new Operation(site, thread.release(), context, call.pe);
  operation->row_start = thread.row_start;
  if (context.unfenced.counter.count != 0)
    operation->fences_known =
        static_cast<std::uint32_t>(thread.clock.count(context.unfenced.counter.id));
  operation->sightings = sightings_at(call.pe).id;
  operation->can_be_fenced = call.kind != hal::Call::Kind::get;
  operation->on_ordered_queue = call.on_ordered_queue;
  operation->stays_ahead = call.on_ordered_queue && call.kind == hal::Call::Kind::put &&
                           call.part != hal::Call::Part::signal;
  if (call.part != hal::Call::Part::none) join_batch(thread, operation, call.part);
  if (call.blocking && (call.kind == hal::Call::Kind::get || call.update.fetches)) return operation;
  list_of(thread, context.unfenced, call.pe).push(operation);
  if (operation->stays_ahead)
    context.ahead[call.pe].queued_by_thread[thread.now.id].push(operation);
  return operation;
}

/// Marks the open operations that are ordered before the thread's call.
template <class Mark>
void Operations::cover(Thread& thread, Context::Open& open, int target, Mark mark) {
  auto& lists = open.by_thread_and_target;
  // Other threads' operations need another look only once this one has heard something.
  Thread::Survey& last = thread.surveys.at(open.counter.id % thread.surveys.size());
  const Thread::Survey now{open.counter.id, thread.news, target};
  const bool only_own = std::exchange(last, now) == now;
  bool any = false;
  for (auto list = only_own ? lists.lower_bound({thread.now.id, INT_MIN}) : lists.begin();
       list != lists.end() && (!only_own || list->first.first == thread.now.id);) {
    if (target == hal::Call::every_pe || target == list->first.second) {
      list->second.take_while([&](const OperationPointer& operation) {
        if (!thread.knows(operation->epoch)) return false;
        if (!std::exchange(any, true)) open.counter.next();
        mark(operation, open.counter.count);
        return true;
      });
    }
    open.erasures += list->second.empty() ? 1 : 0;
    list = list->second.empty() ? lists.erase(list) : std::next(list);
  }
  thread.clock.learn(open.counter.epoch());
  thread.row_start = 0;
}

void Operations::fence(Thread& thread, const void* address, int target) {
  Context& context = context_of(thread, address);
  cover(thread, context.unfenced, target,
        [&](const OperationPointer& operation, std::uint32_t number) {
          context.unquieted.by_thread_and_target[{operation->epoch.id, operation->target}].push(
              operation);
          if (!operation->can_be_fenced) return;
          operation->fenced_by = number;
          context.ahead[operation->target].fenced.push(operation);
        });
  threads_->fence(thread, {__ATOMIC_RELEASE}, 0);
}

void Operations::quiet(Thread& thread, const void* address, int target) {
  fence(thread, address, target);
  cover(thread, context_of(thread, address).unquieted, target,
        [](const OperationPointer& operation, std::uint32_t number) {
          operation->quieted_by = number;
        });
  threads_->fence(thread, {__ATOMIC_RELEASE}, 0);
}

Epoch Operations::land(Operation& operation) {
  if (operation.seen_as == 0)
    operation.seen_as = static_cast<std::uint32_t>(land_those_ahead(operation).time);
  return {{operation.sightings}, operation.seen_as};
}

Epoch Operations::land_those_ahead(const Operation& operation) {
  Counter& sightings = sightings_at(operation.target);
  sightings.next();
  for (Operation* part = operation.earlier_in_batch.get();
       operation.signals_batch && part != nullptr; part = part->earlier_in_batch.get()) {
    if (part->can_be_fenced && part->seen_as == 0) part->seen_as = sightings.count;
  }
  const auto ahead = operation.context->ahead.find(operation.target);
  if (ahead == operation.context->ahead.end()) return sightings.epoch();
  const auto take = [&](const OperationPointer& earlier) {
    if (!earlier->is_ahead_of(operation)) return false;
    if (earlier->seen_as == 0) earlier->seen_as = sightings.count;
    return true;
  };
  ahead->second.fenced.take_while(take);
  auto& queued = ahead->second.queued_by_thread;
  for (auto list = queued.begin(); list != queued.end();) {
    list->second.take_while(take);
    list = list->second.empty() ? queued.erase(list) : std::next(list);
  }
  return sightings.epoch();
}

}  // namespace belfry::sim::check
