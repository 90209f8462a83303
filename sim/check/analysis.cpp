// Hands each event to the part that judges it. analysis_calls.cpp does that for the API's calls.
#include "sim/check/analysis.hpp"

#include <belfry/hal/base/ordering.hpp>

#include <cstring>

namespace belfry::sim::check {
namespace {

using Kind = Event::Kind;

template <class T>
T object_in(std::span<const std::byte> payload) {
  T object;
  std::memcpy(&object, payload.data(), std::min(payload.size(), sizeof object));
  return object;
}

std::string_view text_in(std::span<const std::byte> payload) {
  return {reinterpret_cast<const char*>(payload.data()), payload.size()};
}

}  // namespace

void Analysis::take(const Event& event, std::span<const std::byte> payload) {
  // After such a mistake, whatever follows is its doing.
  if (findings_.explain_an_end()) return;
  switch (event.kind) {
    case Kind::process:
      memory_.add_process(event, std::string(text_in(payload)));
      sites_.resize(std::max<std::size_t>(sites_.size(), event.pe + 1), {0});
      break;
    case Kind::site:
      sites_.at(event.pe).push_back(findings_.sources().intern(text_in(payload)));
      break;
    case Kind::heap: memory_.add_heap(event); break;
    case Kind::members: collectives_.set_members(event.pe, payload); break;
    case Kind::thread: threads_.take(event, 0); break;
    case Kind::hang:
      threads_.report_incomplete_groups();
      if (!findings_.explain_an_end())
        hangs_.report(event.flags != 0 ? Hangs::Cause::all_wait : Hangs::Cause::spin);
      break;
    default: take_from(threads_.of(event), event, payload);
  }
}

void Analysis::take_from(Thread& thread, const Event& event, std::span<const std::byte> payload) {
  // A store is reported before it is made, and the reads of a copy come in between.
  if (event.kind != Kind::read) races_.conclude_store(thread, event.kind != Kind::unchanged);
  if (event.kind == Kind::unchanged) return;
  const Origin origin{thread.who, sites_.at(event.pe).at(event.site)};
  const bool spins = event.kind == Kind::load && (event.flags & Event::repeats) != 0;
  if (event.kind != Kind::repeat && event.kind != Kind::touch && event.kind != Kind::read &&
      event.kind != Kind::fence && !spins)
    hangs_.clear(thread);
  if (origin.site != 0) hangs_.note_progress(origin);
  if (event.kind != Kind::call && event.kind != Kind::read) thread.row_start = 0;
  thread.idle_with = 0;
  if (event.kind != Kind::fence && event.kind != Kind::thread_end &&
      event.kind != Kind::named_arrival && event.kind != Kind::arrive)
    thread.fences.flushed = Scope::thread;
  switch (event.kind) {
    case Kind::read:
    case Kind::write: access(thread, event, origin); break;
    case Kind::load:
    case Kind::store: access_flag(thread, event, object_in<hal::Ordering>(payload), origin); break;
    case Kind::fence:
      threads_.fence(thread, object_in<hal::Ordering>(payload), origin.site, event.flags != 0);
      break;
    case Kind::forget:
      forget(thread, memory_.place_of(event.pe, event.a), event.b, origin.site, event.flags != 0);
      break;
    case Kind::storage: {
      const auto storage = object_in<hal::Storage>(payload);
      if (storage.kind == hal::Storage::Kind::freed)
        forget(thread, place_of(thread, storage.base), storage.bytes, origin.site,
               /*is_checked=*/true);
      memory_.note_storage(storage, origin);
      break;
    }
    case Kind::call: begin_call(thread, object_in<hal::Call>(payload), event, origin); break;
    case Kind::call_end: end_call(thread, event.a); break;
    case Kind::touch:
      take_touch(thread, object_in<hal::Extent>(payload), event.flags != 0, origin.site);
      break;
    case Kind::look: {
      const auto look = object_in<hal::Look>(payload);
      // A test that fails tells the program about the word too. A wait just goes on.
      if (look.met || event.flags != 0)
        flags_.observe(thread, {place_of(thread, look.word), look.bytes, look.seen, origin.site});
      if (!look.met) hangs_.note_wait(thread, origin, look);
      break;
    }
    case Kind::repeat: hangs_.note_spin(thread, origin, event); break;
    case Kind::mpi: messages_.take(thread, event, origin, text_in(payload)); break;
    case Kind::refusal: refuse(origin, text_in(payload)); break;
    default: threads_.take(event, origin.site);
  }
}

void Analysis::access(Thread& thread, const Event& event, const Origin& origin) {
  const Place place = memory_.place_of(event.pe, event.a);
  const bool writes = event.kind == Kind::write;
  const char* verb = writes ? "writes" : "reads";
  if (!memory_.require_allocated(place, event.b, origin, verb) ||
      !memory_.require_reachable(event.a, event.b, origin, verb))
    return;
  races_.access(thread, place, event.b,
                Access::by(thread, origin.site, Access::Kind::plain, writes));
  if (writes) flags_.overwrite(place, event.b);
}

void Analysis::access_flag(Thread& thread, const Event& event, hal::Ordering ordering,
                           const Origin& origin) {
  const Place place = memory_.place_of(event.pe, event.a);
  const bool loads = event.kind == Kind::load;
  const char* verb = loads ? "reads" : "writes";
  if (!memory_.require_allocated(place, event.b, origin, verb) ||
      !memory_.require_reachable(event.a, event.b, origin, verb))
    return;
  // A host thread has no scopes, and its loads are taken to acquire.
  if (thread.block == nullptr) ordering = loads ? system_acquire : hal::Ordering{ordering.order};
  const bool modifies = (event.flags & Event::modifies) != 0;
  if (loads) {
    if ((event.flags & Event::reads_data) != 0)
      races_.read_data(thread, place, event.b, origin.site);
    flags_.observe(thread, {place, event.b, event.c, origin.site,
                            modifies ? Step::Means::modify : Step::Means::store, ordering,
                            (event.flags & Event::repeats) != 0});
    return;
  }
  Access store =
      Access::by(thread, origin.site,
                 modifies ? Access::Kind::flag_update : Access::Kind::flag_store, /*writes=*/true);
  store.scope = ordering.scope;
  store.in_total_order = ordering.order == __ATOMIC_SEQ_CST;
  races_.access(thread, place, event.b, store);
  flags_.store(thread, place, event, ordering, origin.site);
}

void Analysis::take_touch(Thread& thread, const hal::Extent& extent, bool writes, SiteId site) {
  const bool is_copy = !open_calls_.contains(&thread);
  touch(thread, extent,
        Access::by(thread, site, is_copy ? Access::Kind::plain : Access::Kind::collective, writes));
  // A copy of one word may be the flag that a running kernel polls.
  if (is_copy && writes && extent.count == 1 && extent.bytes <= sizeof(std::uint64_t)) {
    flags_.store(thread, place_of(thread, extent.first), {.kind = Kind::store, .b = extent.bytes},
                 {__ATOMIC_RELEASE}, site);
  }
}

void Analysis::forget(Thread& thread, const Place& place, std::uint64_t bytes, SiteId site,
                      bool is_checked) {
  const Access freeing =
      is_checked ? Access::by(thread, site, Access::Kind::release, /*writes=*/true) : Access{};
  races_.forget(thread, place, bytes, is_checked ? &freeing : nullptr);
  flags_.overwrite(place, bytes);
}

void Analysis::refuse(const Origin& origin, std::string_view reason) {
  if (reason.starts_with("a kernel was not launched")) {
    if (!findings_.is_new(origin.site)) return;
    findings_.add_and_go_on(
        {Finding::Class::failure, std::string(reason), {findings_.part(origin, "launches it")}});
    return;
  }
  if (reason == "a kernel trapped") {
    findings_.add(
        {Finding::Class::failure, std::string(reason), {findings_.part(origin, "traps")}});
    return;
  }
  const bool in_kernel = reason.starts_with("a kernel failed");
  if (in_kernel) threads_.report_incomplete_groups();
  if (findings_.explain_an_end()) return;
  const auto kind = !in_kernel                                          ? Finding::Class::bad_target
                    : reason.find("deadlock") != std::string_view::npos ? Finding::Class::hang
                                                                        : Finding::Class::failure;
  findings_.add({kind,
                 std::string(reason),
                 {findings_.part(origin, in_kernel ? "runs the kernel" : "makes the call")}});
}

}  // namespace belfry::sim::check
