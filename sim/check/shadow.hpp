// The latest accesses to each byte, kept as runs of bytes that have the same.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "sim/check/memory_map.hpp"
#include "sim/check/operations.hpp"

namespace belfry::sim::check {

struct Access {
  enum class Kind : std::uint8_t {
    plain,       ///< A load, a store or a copy.
    flag_store,  ///< A volatile store, or one of the processor's atomics.
    transfer,    ///< The remote end of a put or a get.
    buffer,      ///< The local end.
    atomic,      ///< The word of a remote atomic or a signal.
    collective,  ///< An array of one, on its own PE.
    release,     ///< The memory is freed.
  };

  /// What must be the same for two atomics to be atomic against each other.
  struct Atomicity {
    hal::WordUpdate::Type type{};
    std::uint8_t bytes = 0;
    bool shared_domain = false;

    bool operator==(const Atomicity&) const = default;
  };

  [[nodiscard]] bool is_same(const Access& other) const {
    return epoch == other.epoch && origin.site == other.origin.site &&
           operation == other.operation && kind == other.kind && writes == other.writes &&
           value == other.value;
  }

  Origin origin;
  Epoch epoch;
  Kind kind = Kind::plain;
  bool writes = false;
  Atomicity atomicity{};
  /// Null if the access is over when its thread goes on.
  OperationPointer operation{};
  /// Where a put of one word starts, and what it writes.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> value{};
  bool signals = false;
};

class Shadow {
 public:
  using Accesses = std::vector<Access>;
  using Visitor = std::function<void(const Place& place, std::uint64_t bytes, Accesses& accesses)>;

  /// Visits every one of the bytes, run by run. The visitor may change what it is shown.
  void update(const Place& place, std::uint64_t bytes, const Visitor& visit);
  /// The same for those that have any accesses.
  void revisit(const Place& place, std::uint64_t bytes, const Visitor& visit);

 private:
  struct Run {
    std::uint64_t end;
    Accesses accesses;
  };
  using Runs = std::map<std::uint64_t, Run>;

  static void walk(Runs& runs, const Place& place, std::uint64_t bytes, bool gaps,
                   const Visitor& visit);
  Runs& runs_of(const Place& place);

  std::vector<Runs> spaces_;
};

}  // namespace belfry::sim::check
