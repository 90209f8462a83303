// The reporter's part in the API's calls.
#include <algorithm>
#include <cstring>
#include <utility>

#include <belfry/hal/gpu/lanes.hpp>

#include "sim/check/record/notes.hpp"

namespace belfry::sim::check {
namespace {

using hal::Call;
using hal::Callers;
using Kind = Event::Kind;
using UpdateKind = hal::WordUpdate::Kind;

/// A group's call acts once, after all that its threads did before and before all they do next.
void meet(Callers callers) {
  if (callers == Callers::work_group) hal::executor::sync_block();
  if (callers != Callers::wave) return;
  const unsigned lanes = std::min(
      hal::wave_size(), hal::threads_in_block() - (hal::thread_in_block() - hal::lane_id()));
  hal::executor::sync_wave(~std::uint64_t{0} >> (64 - lanes));
}

std::uint64_t digest_of(const Call& call) {
  std::uint64_t digest = 0;
  for (const std::uint64_t part :
       {static_cast<std::uint64_t>(call.kind), static_cast<std::uint64_t>(call.pe),
        number_of(call.remote.first), call.remote.bytes,
        static_cast<std::uint64_t>(call.collective.kind),
        static_cast<std::uint64_t>(call.collective.team)}) {
    digest = (digest ^ part) * 0x100000001b3;
  }
  return digest;
}

bool may_leave_word_alone(const hal::WordUpdate& update) {
  return update.kind == UpdateKind::read || update.kind == UpdateKind::compare_swap;
}

}  // namespace

void Reporter::refine(hal::WordUpdate::Type type, const void* result) {
  const Busy busy;
  notes().refinement = {type, result};
}

void Reporter::begin(const Call& call, Callers callers) {
  hal::Task& task = hal::current_task();
  if (task.calls != 0) {
    ++task.calls;
    return;
  }
  if (task.lane == nullptr) callers = Callers::thread;
  Notes* own = nullptr;
  {
    const Busy busy;
    own = &notes();
    own->callers = callers;
    own->kind = call.kind;
    own->target = process_of(call.pe) + 1;
    const bool polls = call.kind == Call::Kind::get && call.blocking && call.remote.count == 1 &&
                       call.remote.bytes <= sizeof(std::uint64_t);
    own->polled = polls ? call.remote : hal::Extent{};
    own->leads = callers == Callers::thread ||
                 (callers == Callers::wave ? hal::lane_id() : hal::thread_in_block()) == 0;
    own->missed.reset();
    own->site = site_of(nullptr);
    if (callers != Callers::thread) {
      send_idle(*own, {.kind = Kind::arrive,
                       .flags = static_cast<std::uint8_t>(callers),
                       .site = own->site,
                       .a = digest_of(call)});
    }
  }
  meet(callers);
  task.calls = 1;
  if (own->leads && call.kind != Call::Kind::wait && call.kind != Call::Kind::test &&
      call.kind != Call::Kind::other)
    report_call(*own, call);
}

void Reporter::report_call(Notes& own, Call call) {
  const Busy busy;
  if (const auto refinement = std::exchange(own.refinement, std::nullopt)) {
    call.update.type = refinement->type;
    call.blocking = refinement->result == nullptr;
    if (!call.blocking) call.local = hal::Extent{refinement->result, call.update.bytes};
  }
  call.pe = process_of(call.pe);
  own.update = call.update;
  Event event{.kind = Kind::call, .site = own.site};
  // Such a put may be a flag.
  if (call.kind == Call::Kind::put && call.remote.count == 1 && call.local.first != nullptr &&
      call.remote.bytes <= sizeof event.a) {
    std::memcpy(&event.a, call.local.first, call.remote.bytes);
    event.b = 1;
  }
  const std::uint64_t buffer = number_of(call.local.first);
  own.has_lent = own.has_lent || !call.blocking;
  if (!call.blocking && own.stack.overlaps(buffer, 1)) {
    own.lent = {own.lent.end == 0 ? buffer : std::min(own.lent.start, buffer),
                std::max(own.lent.end, buffer + call.local.bytes)};
  } else if (own.stack.overlaps(buffer, 1) && own.lent.end == 0) {
    call.local = {};
  }
  if (call.kind == Call::Kind::fence || call.kind == Call::Kind::quiet) {
    send_idle(own, event, bytes_of(call));  // Idle, because a spin loop may have one.
  } else if (may_leave_word_alone(call.update) || own.polled.first != nullptr) {
    own.spinning = false;
    send_idle(own, event, bytes_of(call));
  } else {
    send(own, event, bytes_of(call));
  }
}

void Reporter::end(std::uint64_t result) {
  hal::Task& task = hal::current_task();
  Notes& own = *static_cast<Notes*>(task.notes);
  if (--task.calls != 0) {
    // A lock's waiter asks for it over the network, which the scheduler takes for progress.
    if (own.kind == Call::Kind::lock) count_step(own);
    return;
  }
  const bool fetches = own.kind == Call::Kind::atomic && own.update.fetches;
  if (own.leads && (fetches || own.kind == Call::Kind::collective || own.kind == Call::Kind::lock ||
                    own.kind == Call::Kind::try_lock)) {
    const Busy busy;
    const Event event{.kind = Kind::call_end, .a = result};
    if (fetches && may_leave_word_alone(own.update) &&
        (own.update.kind == UpdateKind::read || result != own.update.expected)) {
      send_idle(own, event);
      repeats(own, own.update.word, own.update.bytes, result, nullptr);
    } else {
      send(own, event);
    }
  }
  if (own.leads && own.polled.first != nullptr) {
    const Busy busy;
    repeats(own, own.polled.first, 0, own.target, nullptr);
  }
  meet(own.callers);
}

void Reporter::touch(const hal::Extent& extent, bool writes) {
  const Busy busy;
  Notes& own = notes();
  const std::uint32_t calls = hal::current_task().calls;
  if (calls > 1 || (calls == 1 && !own.leads) || extent.first == nullptr || extent.bytes == 0)
    return;
  if (own.stack.overlaps(number_of(extent.first), 1) && own.lent.end == 0) return;
  send(own,
       {.kind = Kind::touch, .flags = writes, .site = calls == 1 ? own.site : site_of(nullptr)},
       bytes_of(extent));
}

void Reporter::look(const hal::Look& look) {
  const Busy busy;
  Notes& own = notes();
  if (hal::current_task().calls != 1 ||
      (own.kind != Call::Kind::wait && own.kind != Call::Kind::test))
    return;
  if (!look.met && own.kind == Call::Kind::wait) {
    // The scheduler knows when a wait cannot end, so all that matters is what it last saw.
    if (own.missed &&
        (own.missed->address != number_of(look.word) || own.missed->value == look.seen))
      return;
    own.missed = {number_of(look.word), look.seen};
  } else {
    own.missed.reset();
    if (own.kind == Call::Kind::test && repeats(own, look.word, look.bytes, look.seen, nullptr))
      return;
  }
  send_idle(own, {.kind = Kind::look, .flags = own.kind == Call::Kind::test, .site = own.site},
            bytes_of(look));
  own.spinning = false;
}

}  // namespace belfry::sim::check
