// Judges one run, from its events, by the order that OpenSHMEM and HIP promise.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/check/collective_calls.hpp"
#include "sim/check/flags.hpp"
#include "sim/check/hangs.hpp"
#include "sim/check/messages.hpp"
#include "sim/check/races.hpp"

namespace belfry::sim::check {

class Analysis {
 public:
  explicit Analysis(Sources& sources) : findings_(sources) {}

  void take(const Event& event, std::span<const std::byte> payload);

  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] bool dropped_accesses() const { return races_.has_dropped(); }
  [[nodiscard]] bool dropped_updates() const { return flags_.has_dropped(); }

 private:
  /// A call that has yet to return.
  struct OpenCall {
    hal::Call call;
    Origin origin;
    OperationPointer operation;
  };

  struct Lock {
    Clock clock;
    Origin holder;
    const Thread* held_by = nullptr;
  };

  void take_from(Thread& thread, const Event& event, std::span<const std::byte> payload);
  void access(Thread& thread, const Event& event, const Origin& origin);
  void access_flag(Thread& thread, const Event& event, hal::Ordering ordering,
                   const Origin& origin);
  void forget(Thread& thread, const Place& place, std::uint64_t bytes, SiteId site,
              bool is_checked);
  void take_touch(Thread& thread, const hal::Extent& extent, bool writes, SiteId site);
  void touch(Thread& thread, const hal::Extent& extent, const Access& access);
  void begin_call(Thread& thread, const hal::Call& call, const Event& event, const Origin& origin);
  OperationPointer communicate(Thread& thread, const hal::Call& call, const Event& event,
                               const Origin& origin);
  void transfer(Thread& thread, const hal::Call& call, const Event& event,
                const OperationPointer& operation);
  void update_word(Thread& thread, const hal::Call& call, const OperationPointer& operation,
                   bool signals);
  void note_lock(const Thread& thread, Step::Kind kind, const Lock& lock, SiteId site);
  /// Gives where it starts, in the caller's own copy.
  std::optional<Place> check_remote(const hal::Extent& extent, const Origin& origin,
                                    const char* verb);
  /// Whether the holders, each waiting for the next one's lock, lead back to `thread`.
  bool closes_cycle(const Thread& thread, const Lock& wanted);
  void begin_collective(Thread& thread, hal::Call& call, const Origin& origin);
  void end_call(Thread& thread, std::uint64_t result);
  void end_heap_call(Thread& thread, const OpenCall& open, std::uint64_t result);
  void refuse(const Origin& origin, std::string_view reason);
  [[nodiscard]] Place place_of(const Thread& thread, const void* pointer) const {
    return memory_.place_of(thread.who.pe, reinterpret_cast<std::uintptr_t>(pointer));
  }
  Lock& lock_of(const Thread& thread, const hal::Call& call) {
    return locks_[place_of(thread, call.remote.first).on(collectives_.first_pe(thread))];
  }

  Findings findings_;
  Threads threads_{findings_};
  MemoryMap memory_{findings_};
  Operations operations_{threads_};
  Races races_{findings_, memory_, threads_};
  Flags flags_{threads_, operations_, races_};
  CollectiveCalls collectives_{findings_, memory_, threads_.history()};
  Hangs hangs_{findings_, memory_, flags_};
  Messages messages_{findings_, hangs_, threads_.history()};

  std::vector<std::vector<SiteId>> sites_;  ///< By PE, and then by its own number.
  std::unordered_map<const Thread*, OpenCall> open_calls_;
  std::map<Place, Lock> locks_;
};

}  // namespace belfry::sim::check
