#include "sim/check/races.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::check {
namespace {

using Class = Finding::Class;
using AccessKind = Access::Kind;

/// More than these that nothing orders, and the oldest is forgotten.
constexpr std::size_t most_accesses = 8;

bool is_ordered(const Access& earlier, const Thread& thread, const Operation* later) {
  if (!earlier.operation) return thread.knows(earlier.epoch);
  return earlier.operation->is_complete_for(thread.clock) ||
         (later != nullptr && earlier.kind != AccessKind::buffer &&
          earlier.operation->is_fenced_before(*later));
}

bool is_programs_own(AccessKind kind) {
  return kind == AccessKind::plain || kind == AccessKind::flag_store || kind == AccessKind::release;
}

bool conflict(const Access& earlier, const Access& later, const Place& place) {
  if (!earlier.writes && !later.writes) return false;
  if (earlier.kind == AccessKind::atomic && later.kind == AccessKind::atomic)
    return earlier.atomicity != later.atomicity;
  if (earlier.kind == AccessKind::flag_store && later.kind == AccessKind::flag_store) return false;
  // Whichever lands last, the word ends up the same.
  if (earlier.value && earlier.value == later.value) return false;
  // Elsewhere, libraries that were not instrumented may be what orders them.
  return place.space == Place::Space::heap || !is_programs_own(earlier.kind) ||
         !is_programs_own(later.kind);
}

/// Whether all that conflicts with `earlier` also conflicts with `later`.
bool replaces(const Access& later, const Access& earlier) {
  if (later.writes && later.kind != AccessKind::atomic && later.kind != AccessKind::flag_store)
    return true;
  return later.kind == earlier.kind && later.atomicity == earlier.atomicity &&
         later.writes >= earlier.writes;
}

std::string describe(const Access& access, const Place& place) {
  switch (access.kind) {
    case AccessKind::plain: return access.writes ? "writes it" : "reads it";
    case AccessKind::flag_store:
      return "writes it with a volatile store, or an atomic of its processor";
    case AccessKind::transfer:
      return fmt::format("{} it on PE {}", access.writes ? "puts to" : "gets from", place.pe);
    case AccessKind::buffer:
      return fmt::format("gives it as the {} of a {}operation",
                         access.writes ? "destination" : "source",
                         access.operation ? "non-blocking " : "remote ");
    case AccessKind::collective:
      return fmt::format("gives it as the {} of a collective",
                         access.writes ? "destination" : "source");
    case AccessKind::release: return "frees it";
    case AccessKind::atomic: break;
  }
  constexpr std::array types{"unsigned", "signed", "floating-point"};
  return fmt::format("{} it on PE {} with {}an atomic of {} {} bytes{}",
                     access.writes ? "updates" : "reads", place.pe,
                     access.writes ? "a signal or " : "", access.atomicity.bytes,
                     types.at(static_cast<std::size_t>(access.atomicity.type)),
                     access.atomicity.shared_domain ? ", in the shared team's domain" : "");
}

}  // namespace

void Races::access(const Thread& thread, const Place& place, std::uint64_t bytes,
                   const Access& access, const Operation* operation) {
  const auto visit = [&](const Place& at, std::uint64_t length, Shadow::Accesses& accesses) {
    std::erase_if(accesses, [&](const Access& earlier) {
      // A call's own source and destination may be one array.
      if (earlier.epoch == access.epoch && !earlier.operation) return replaces(access, earlier);
      const bool conflicts = conflict(earlier, access, at);
      const bool replaced = replaces(access, earlier);
      // Other threads' reads are left to age out, which is cheaper than asking whether they must
      // stay.
      if (!conflicts && (!replaced || earlier.epoch.id != access.epoch.id)) return false;
      if (is_ordered(earlier, thread, operation)) return replaced;
      if (conflicts) report(thread, at, length, earlier, access, operation);
      return false;
    });
    if (accesses.size() == most_accesses) {
      const auto alike = std::ranges::find_if(
          accesses, [&](const Access& other) { return replaces(access, other); });
      const bool replaced = alike != accesses.end();
      has_dropped_ = has_dropped_ || !replaced || !is_ordered(*alike, thread, operation);
      accesses.erase(replaced ? alike : accesses.begin());
    }
    accesses.push_back(access);
  };
  shadow_.update(place, bytes, std::ref(visit));
}

void Races::forget(const Thread& thread, const Place& place, std::uint64_t bytes,
                   const Access* freeing) {
  shadow_.revisit(
      place, bytes, [&](const Place& at, std::uint64_t length, Shadow::Accesses& accesses) {
        for (const Access& earlier : accesses) {
          if (freeing != nullptr && earlier.operation && !is_ordered(earlier, thread, nullptr)) {
            report(thread, at, length, earlier, *freeing, nullptr);
          }
        }
        accesses.clear();
      });
}

void Races::report(const Thread& thread, const Place& place, std::uint64_t bytes,
                   const Access& earlier, const Access& later, const Operation* operation) {
  if (!findings_->is_new(earlier.origin.site, later.origin.site)) return;
  Finding finding{
      Class::race,
      "two accesses to the same bytes are not ordered",
      {findings_->part(earlier.origin, describe(earlier, place)),
       findings_->part(later.origin, describe(later, place))},
      memory_->describe(place, bytes),
      earlier.origin.who.pe != later.origin.who.pe
          ? "put a barrier between them, or let the later one wait for a flag that is set after "
            "the earlier"
          : "order the two threads with a barrier, a lock or an event, or wait for the stream"};
  const auto classify = [&](Class kind, const char* summary, std::string remedy) {
    finding.kind = kind;
    finding.summary = summary;
    finding.remedy = std::move(remedy);
  };
  const Operation* pending = earlier.operation.get();
  const bool issued_before = pending != nullptr && thread.knows(pending->issue.epoch);
  const bool first_atomic = earlier.kind == AccessKind::atomic;
  const bool second_atomic = later.kind == AccessKind::atomic;
  // A plain access to a word that was waited on is a flag that is cleared, not a rival update.
  const bool clears = (earlier.kind == AccessKind::plain && later.signals) ||
                      (later.kind == AccessKind::plain && earlier.signals);

  if (earlier.kind == AccessKind::buffer && pending != nullptr) {
    classify(
        Class::buffer_in_use, "a buffer is used while a non-blocking operation still has it",
        "call quiet on that operation's context before the second access; a fence is not enough");
  } else if (pending != nullptr && pending->doubted_at.site != 0 && !first_atomic) {
    classify(Class::weak_signal, "a wait can be met without the put that it is taken to prove",
             "give each chunk a signal of its own, wait for all of them, or put a fence between "
             "the puts");
    finding.memory += fmt::format("; the wait at {} can be met by other updates of its word",
                                  findings_->place_of(pending->doubted_at));
  } else if (first_atomic && second_atomic) {
    classify(Class::atomicity, "two atomics on one location are not atomic against each other",
             "use one type for it, through contexts of one team, or complete the first before the "
             "second");
  } else if ((first_atomic || second_atomic) && !clears) {
    classify(Class::atomicity,
             "an atomic is mixed with an access that is not one of the library's atomics",
             "use the library's atomics for both, or order them with a barrier");
  } else if (issued_before) {
    const bool fence_will_do = operation != nullptr && operation->can_be_fenced &&
                               pending->can_be_fenced && operation->context == pending->context;
    classify(Class::missing_order, "an operation may still be under way when its bytes are used",
             fence_will_do ? "call fence on their context between the two"
             : earlier.origin.who.pe == later.origin.who.pe
                 ? "call quiet on the operation's context before the second access"
                 : "call fence on the operation's own context before the flag that follows it, or "
                   "quiet before a sync; a barrier completes only the default context");
  }
  findings_->add(std::move(finding));
}

}  // namespace belfry::sim::check
