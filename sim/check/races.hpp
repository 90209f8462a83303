// Two accesses to the same bytes, of which one writes, and that nothing promises to
// order.
#pragma once

#include "sim/check/shadow.hpp"

namespace belfry::sim::check {

class Races {
 public:
  Races(Findings& findings, MemoryMap& memory) : findings_(&findings), memory_(&memory) {}

  /// `operation` is the one that makes the access at its remote end, if any does.
  void access(const Thread& thread, const Place& place, std::uint64_t bytes, const Access& access,
              const Operation* operation = nullptr);
  /// The bytes are freed. `freeing` is null if that is not to be checked.
  void forget(const Thread& thread, const Place& place, std::uint64_t bytes, const Access* freeing);

  [[nodiscard]] Shadow& shadow() { return shadow_; }
  /// Whether an access that could still have raced was forgotten for lack of room.
  [[nodiscard]] bool has_dropped() const { return has_dropped_; }

 private:
  void report(const Thread& thread, const Place& place, std::uint64_t bytes, const Access& earlier,
              const Access& later, const Operation* operation);

  Findings* findings_;
  MemoryMap* memory_;
  Shadow shadow_;
  bool has_dropped_ = false;
};

}  // namespace belfry::sim::check
