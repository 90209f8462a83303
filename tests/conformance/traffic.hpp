// Many threads' operations, each on a cell of its own, so that a lost or repeated one shows.
#pragma once

#include <cstdint>

#include "tests/conformance/harness.hpp"

namespace belfry::test {

struct TrafficPlan {
  enum class Kind : std::uint8_t {
    adds,     ///< Atomics that give no value, so nothing waits.
    fetches,  ///< Atomics that hold a reply buffer until the NIC answers.
    mixture,  ///< Neighbouring lanes differ in operation and in the length of their WQEs.
  };

  Shape shape{1, 1};
  unsigned rounds = 1;
  Kind kind = Kind::mixture;
  /// Thread t takes part in round r if bit (t + r) mod 64 is set.
  std::uint64_t lanes = ~std::uint64_t{0};
  /// Neighbouring lanes go to different PEs, their own too. Otherwise all go to the next PE.
  bool spread = false;
  bool ends_with_quiet = true;
};

struct TrafficCell;

/// Making and destroying it are collective.
class Traffic {
 public:
  Traffic(Runtime& runtime, const TrafficPlan& plan);

  void launch() const;
  /// The calling thread does the work of all the plan's threads.
  void run_on_host() const;
  /// Whether each thread of the kernel has come to its first operation. Any task may ask.
  [[nodiscard]] bool has_begun() const;
  /// Waits, by loads alone, until the adds of the previous PE have all landed.
  void await_adds() const;
  /// Collective, for when every PE has made its operations or launched them.
  void check() const;

 private:
  Runtime* runtime_;
  TrafficPlan plan_;
  Array<TrafficCell> cells_;  ///< By sending PE, thread and round.
  Array<TrafficCell> sources_;
  Array<std::uint32_t> begun_;
};

}  // namespace belfry::test
