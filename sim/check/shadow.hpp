// The latest accesses to each byte, kept as runs of bytes that have the same.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sim/check/memory_map.hpp"
#include "sim/check/operations.hpp"

namespace belfry::sim::check {

struct Access {
  enum class Kind : std::uint8_t {
    plain,  ///< A load, a store or a copy.
    // The processor's atomics, and volatile accesses. A wait is a load too.
    flag_load,
    flag_store,
    flag_update,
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

  /// One that is over when its thread goes on.
  static Access by(const Thread& thread, SiteId site, Kind kind, bool writes);

  [[nodiscard]] bool is_flag() const {
    return kind >= Kind::flag_load && kind <= Kind::flag_update;
  }
  /// Whether it may see a store, and so come after it.
  [[nodiscard]] bool observes() const {
    return kind == Kind::flag_load || kind == Kind::flag_update;
  }
  /// Null if it is not an operation's.
  [[nodiscard]] Operation* operation() const {
    return action->is_operation ? static_cast<Operation*>(action.get()) : nullptr;
  }
  /// Whether the two differ only in who made them.
  [[nodiscard]] bool is_like(const Access& other) const {
    return kind == other.kind && writes == other.writes && scope == other.scope &&
           atomicity == other.atomicity && pending == other.pending && signals == other.signals &&
           is_seen == other.is_seen && is_digest == other.is_digest &&
           in_total_order == other.in_total_order;
  }
  [[nodiscard]] bool is_same(const Access& other) const;

  ActionPointer action;
  Kind kind = Kind::plain;
  bool writes = false;
  Scope scope = Scope::system;
  Atomicity atomicity{};
  bool pending : 1 = false;  ///< It lasts until its operation is complete.
  bool signals : 1 = false;
  bool in_total_order : 1 = false;  ///< It is sequentially consistent.
  /// It is pending, but the loads that follow it in the list have seen these bytes of it.
  bool is_seen : 1 = false;
  /// It stands for accesses that there was no room for. Its epoch is after them all, or is never
  /// reached.
  bool is_digest : 1 = false;
  bool is_spent : 1 = false;  ///< It is about to be erased.
};

class Shadow {
 public:
  /// Oldest first.
  using Accesses = std::vector<Access>;
  using Visitor = std::function<void(const Place& place, std::uint64_t bytes, Accesses& accesses)>;

  /// Visits every one of the bytes, run by run. The visitor may change what it is shown.
  void update(const Place& place, std::uint64_t bytes, const Visitor& visit);
  /// The same for those that have any accesses.
  void revisit(const Place& place, std::uint64_t bytes, const Visitor& visit);
  /// Whether `test(access)` holds for any access to those bytes.
  template <class Test>
  bool any(const Place& place, std::uint64_t bytes, Test test) {
    Runs& runs = runs_of(place);
    if (const std::optional<Runs::iterator> run = recall(runs, place.offset, place.offset + bytes))
      return std::ranges::any_of((*run)->second.accesses(), std::ref(test));
    for (auto run = runs.upper_bound(place.offset);
         run != runs.end() && run->second.start < place.offset + bytes; ++run) {
      if (std::ranges::any_of(run->second.accesses(), std::ref(test))) return true;
    }
    return false;
  }

 private:
  /// Most have one access, which needs no vector.
  struct Run {
    [[nodiscard]] std::span<const Access> accesses() const {
      return many ? std::span<const Access>(*many) : std::span(&only, only.action ? 1 : 0);
    }

    std::uint64_t start;
    Access only{};
    std::unique_ptr<Accesses> many{};
  };
  using Runs = std::map<std::uint64_t, Run>;  ///< By their ends.

  void walk(const Place& place, std::uint64_t bytes, bool gaps, const Visitor& visit);
  void visit_run(const Place& place, std::uint64_t bytes, Run& run, const Visitor& visit);
  Runs& runs_of(const Place& place);

  /// A search of the runs misses the processor's cache at every level, and most accesses are to a
  /// run that one was to before.
  struct Shortcut {
    const Runs* runs = nullptr;
    Runs::iterator run;
  };
  Shortcut& shortcut(const Runs& runs, std::uint64_t end);
  /// The run with just those bounds, if it has a shortcut.
  std::optional<Runs::iterator> recall(const Runs& runs, std::uint64_t start, std::uint64_t end);
  Runs::iterator erase(Runs& runs, Runs::iterator run);

  std::deque<Runs> spaces_;
  std::vector<Shortcut> shortcuts_ = std::vector<Shortcut>(256);
  std::size_t searches_ = 0;
  Accesses scratch_;
};

}  // namespace belfry::sim::check
