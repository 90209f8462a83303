// What each of the API's calls touches, and what it orders.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sim/check/analysis.hpp"

namespace belfry::sim::check {
namespace {

using hal::Call;
using hal::Extent;
using CollectiveKind = hal::CollectiveCall::Kind;
using UpdateKind = hal::WordUpdate::Kind;

/// No memory is longer, so the library is about to refuse the call.
constexpr std::uint64_t longest = std::uint64_t{1} << 46;

template <class Visit>
void for_each_stretch(const Extent& extent, const Place& first, Visit visit) {
  if (extent.bytes > longest || extent.count > longest / std::max<std::uint64_t>(extent.bytes, 1))
    return;
  if (extent.count == 1 || std::cmp_equal(extent.step, extent.bytes)) {
    visit(first, extent.bytes * extent.count);
    return;
  }
  for (std::uint64_t i = 0; i < (extent.step == 0 ? 1 : extent.count); ++i)
    visit(first + i * extent.step, extent.bytes);
}

bool is_on_heap(CollectiveKind kind) {
  return kind == CollectiveKind::allocate || kind == CollectiveKind::reallocate ||
         kind == CollectiveKind::free || kind == CollectiveKind::register_buffer ||
         kind == CollectiveKind::unregister_buffer;
}

}  // namespace

void Analysis::touch(Thread& thread, const Extent& extent, const Access& access) {
  if (extent.first == nullptr || extent.bytes == 0 || extent.count == 0) return;
  const Place first = place_of(thread, extent.first);
  const Origin origin{thread.who, access.action->site};
  const char* verb = access.writes ? "writes" : "reads";
  if (first.space == Place::Space::heap && !check_remote(extent, origin, verb)) return;
  for_each_stretch(extent, first, [&](const Place& place, std::uint64_t bytes) {
    if (place.space == Place::Space::other &&
        !memory_.require_allocated(place, bytes, origin, verb))
      return;
    races_.access(thread, place, bytes, access);
    if (access.writes) flags_.overwrite(place, bytes);
  });
}

std::optional<Place> Analysis::check_remote(const Extent& extent, const Origin& origin,
                                            const char* verb) {
  const std::uint64_t first = reinterpret_cast<std::uintptr_t>(extent.first);
  const std::uint64_t last = first + (extent.count - 1) * extent.step;
  const std::uint64_t low = std::min(first, last);
  if (!memory_.require_symmetric(memory_.place_of(origin.who.pe, low),
                                 std::max(first, last) - low + extent.bytes, origin, verb)) {
    return std::nullopt;
  }
  return memory_.place_of(origin.who.pe, first);
}

void Analysis::begin_call(Thread& thread, const Call& call, const Event& event,
                          const Origin& origin) {
  OpenCall open{call, origin, nullptr};
  switch (call.kind) {
    case Call::Kind::fence: operations_.fence(thread, call.context, call.pe); return;
    case Call::Kind::quiet: operations_.quiet(thread, call.context, call.pe); return;
    case Call::Kind::unlock:
      operations_.quiet(thread, call.context, Call::every_pe);
      note_lock(thread, Step::Kind::send, lock_of(thread, call), origin.site);
      thread.release().add_to(lock_of(thread, call).clock);
      lock_of(thread, call).held_by = nullptr;
      return;
    case Call::Kind::lock:
      hangs_.note(thread, origin, [this, &lock = lock_of(thread, call)] {
        return fmt::format("waits for a lock that {} took at {}", lock.holder.who.text(),
                           findings_.place_of(lock.holder));
      });
      if (closes_cycle(thread, lock_of(thread, call))) hangs_.report(Hangs::Cause::lock_cycle);
      break;
    case Call::Kind::try_lock: break;
    case Call::Kind::collective: begin_collective(thread, open.call, origin); break;
    default:
      open.operation = communicate(thread, call, event, origin);
      if (!call.update.fetches) return;
  }
  open_calls_.insert_or_assign(&thread, std::move(open));
}

OperationPointer Analysis::communicate(Thread& thread, const Call& call, const Event& event,
                                       const Origin& origin) {
  OperationPointer operation = operations_.issue(thread, call, origin.site);
  const bool puts = call.kind == Call::Kind::put;
  touch(thread, call.local,
        {.action = operation,
         .kind = Access::Kind::buffer,
         .writes = !puts,
         .pending = !call.blocking});
  if (call.remote.bytes != 0) transfer(thread, call, event, operation);
  if (call.kind == Call::Kind::get && call.blocking && call.on_ordered_queue)
    thread.acquire({{}, operations_.land_those_ahead(*operation)});
  if (call.update.kind == UpdateKind::none) return operation;

  // A signal is an atomic, which later operations may overtake. Its data stays ahead of them.
  if (puts && call.on_ordered_queue && call.part != Call::Part::signal) {
    Call signal = call;
    signal.kind = Call::Kind::atomic;
    operation = operations_.issue(thread, signal, origin.site);
  }
  update_word(thread, call, operation, /*signals=*/puts);
  return operation;
}

void Analysis::transfer(Thread& thread, const Call& call, const Event& event,
                        const OperationPointer& operation) {
  const bool puts = call.kind == Call::Kind::put;
  const std::optional<Place> own =
      check_remote(call.remote, {thread.who, operation->site}, puts ? "puts" : "gets");
  if (!own) return;
  // A put with a signal is no flag itself.
  if (event.b != 0 && call.update.kind == UpdateKind::none) {
    operation->word_bytes = static_cast<std::uint8_t>(call.remote.bytes);
    operation->word_start = static_cast<std::uint8_t>(own->offset);
    operation->bits = event.a;
    flags_.update(own->on(call.pe),
                  {.kind = UpdateKind::set, .bytes = operation->word_bytes, .operand = event.a},
                  operation);
  }
  const Access access{.action = operation,
                      .kind = Access::Kind::transfer,
                      .writes = puts,
                      .pending = puts || !call.blocking};
  for_each_stretch(call.remote, own->on(call.pe), [&](const Place& place, std::uint64_t bytes) {
    races_.access(thread, place, bytes, access);
    if (puts && operation->word_bytes == 0) flags_.overwrite(place, bytes);
  });
}

void Analysis::update_word(Thread& thread, const Call& call, const OperationPointer& operation,
                           bool signals) {
  const hal::WordUpdate& update = call.update;
  const std::optional<Place> own =
      check_remote({update.word, update.bytes}, {thread.who, operation->site}, "updates");
  if (!own) return;
  flags_.update(own->on(call.pe), update, operation);
  races_.access(thread, own->on(call.pe), update.bytes,
                {.action = operation,
                 .kind = Access::Kind::atomic,
                 .writes = update.kind != UpdateKind::read,
                 .atomicity = {update.type, update.bytes, call.shared_domain},
                 .pending = !call.blocking || !update.fetches,
                 .signals = signals});
}

void Analysis::note_lock(const Thread& thread, Step::Kind kind, const Lock& lock, SiteId site) {
  threads_.history().add({.kind = kind,
                          .means = Step::Means::lock,
                          .site = site,
                          .epoch = thread.now,
                          .medium = reinterpret_cast<std::uintptr_t>(&lock)});
}

bool Analysis::closes_cycle(const Thread& thread, const Lock& wanted) {
  const Thread* holder = wanted.held_by;
  // A lane may take a lock that another is to clear, so one that asks again proves nothing.
  if (holder == &thread && thread.who.block) return false;
  for (std::size_t links = 0; holder != &thread && links < open_calls_.size(); ++links) {
    const auto open = open_calls_.find(holder);
    if (open == open_calls_.end() || open->second.call.kind != Call::Kind::lock) return false;
    holder = lock_of(*holder, open->second.call).held_by;
  }
  return holder == &thread;
}

void Analysis::begin_collective(Thread& thread, Call& call, const Origin& origin) {
  hal::CollectiveCall& collective = call.collective;
  if (is_on_heap(collective.kind) || collective.kind == CollectiveKind::barrier ||
      collective.kind == CollectiveKind::finalize) {
    operations_.quiet(thread, call.context, Call::every_pe);
    if (call.kernels_context != nullptr)
      operations_.quiet(thread, call.kernels_context, Call::every_pe);
  }
  if (is_on_heap(collective.kind) && collective.arguments[1] != 0) {
    // The PEs must agree on the object, not on its address.
    const Place object = memory_.place_of(thread.who.pe, collective.arguments[1]);
    if (!memory_.require_symmetric(object, 1, origin, "frees the object that holds")) return;
    collective.arguments[1] = object.offset;
  }
  collectives_.enter(thread, collective, origin);
  hangs_.note(
      thread, origin,
      [this, &thread, collective] {
        const std::vector<int> absent = collectives_.absent(thread, collective);
        return fmt::format("waits in {}{}{}", describe(collective),
                           absent.empty() ? "" : " for PE ", fmt::join(absent, ", "));
      },
      /*follows=*/true);
}

void Analysis::end_call(Thread& thread, std::uint64_t result) {
  const auto entry = open_calls_.extract(&thread);
  if (!entry) return;
  const OpenCall& open = entry.mapped();
  const Call& call = open.call;
  if (call.kind == Call::Kind::atomic) {
    flags_.observe(thread, {.place = place_of(thread, call.update.word).on(call.pe),
                            .bytes = call.update.bytes,
                            .value = result,
                            .site = open.origin.site,
                            .own = open.operation.get()});
    if (call.blocking && call.on_ordered_queue)
      thread.acquire({{}, operations_.land_those_ahead(*open.operation)});
  } else if (call.kind == Call::Kind::collective) {
    collectives_.leave(thread, call.collective);
    if (is_on_heap(call.collective.kind)) end_heap_call(thread, open, result);
  } else if (call.kind == Call::Kind::lock || result != 0) {
    Lock& lock = lock_of(thread, call);
    note_lock(thread, Step::Kind::receive, lock, open.origin.site);
    thread.acquire(lock.clock);
    lock.holder = open.origin;
    lock.held_by = &thread;
  }
}

void Analysis::end_heap_call(Thread& thread, const OpenCall& open, std::uint64_t result) {
  const std::uint64_t bytes = open.call.collective.arguments[0];
  const std::uint64_t old = open.call.collective.arguments[1];
  if (bytes != 0 && result == 0) return;  // There was no room.
  if (open.call.collective.kind == CollectiveKind::register_buffer) {
    if (result != 0) memory_.register_buffer(result, bytes, open.origin);
    return;
  }
  const Place made = memory_.place_of(thread.who.pe, result);
  if (old != 0) {
    const Place place{thread.who.pe, Place::Space::heap, old};
    const std::uint64_t freed = memory_.free(place, open.origin);
    // A quick PE may be using a reallocated object already.
    if (result == 0 || made != place)
      forget(thread, place, freed, open.origin.site, /*is_checked=*/true);
  }
  if (result != 0) memory_.allocate(made, bytes, open.origin);
}

}  // namespace belfry::sim::check
