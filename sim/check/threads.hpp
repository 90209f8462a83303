// The order that threads, streams, kernels and barriers give within a PE.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>

#include "sim/check/event.hpp"
#include "sim/check/finding.hpp"
#include "sim/check/history.hpp"
#include "sim/check/scopes.hpp"

namespace belfry::sim::check {

class OperationList;
struct Thread;

struct Block {
  struct Arrival {
    Origin origin;
    hal::Callers callers;
    std::uint64_t digest;
  };

  /// The threads that have come to a named barrier.
  struct Named {
    std::vector<Release> releases;
    std::vector<Fences> fences;
    std::vector<Thread*> waiting;
  };

  ClockId id;
  /// What all its lanes know and have fenced, from its last barrier.
  Clock clock;
  Fences fences{};
  /// The same for the lanes that have ended since.
  Clock left{};
  Fences fences_left{};
  std::vector<Fences> releases_left{};
  std::uint64_t barriers = 0;
  std::uint32_t ended = 0;
  std::vector<Thread*> lanes{};                 ///< Null before a lane starts, and after it ends.
  std::map<std::uint32_t, Arrival> arrivals{};  ///< At a group call, by thread.
  std::map<std::uint64_t, Named> named{};
};

struct Kernel {
  std::uint64_t blocks_in_grid;
  std::uint64_t resident_blocks;
  std::uint32_t threads_in_block;
  std::uint32_t wave_size;
  Clock start{};
  Clock end{};  ///< Has what the blocks that have ended knew.
  std::map<std::uint32_t, Block> blocks{};
};

struct Thread {
  /// What it knew when it last looked through a context's operations.
  struct Survey {
    std::uint32_t counter = 0;
    std::uint64_t news = 0;
    int target = 0;

    bool operator==(const Survey&) const = default;
  };

  /// Where it has lately put its operations. It is stale once the context has erased any list.
  struct RecentList {
    std::uint32_t counter = 0;
    int target = 0;
    std::uint64_t erasures = 0;
    OperationList* list = nullptr;
  };

  /// Whether what happened at `then` is ordered before what this thread does next.
  [[nodiscard]] bool knows(const Epoch& then) const {
    return then.id == now.id || clock.covers(then);
  }
  /// What it does from now on is not part of the result.
  Release release() { return {clock, {now.id, now.time++}}; }
  void acquire(const Release& other) { news += other.add_to(clock) ? 1 : 0; }
  void acquire(const Clock& other) { news += clock.join(other) ? 1 : 0; }
  /// A load has seen a store that passes `release` on, and `needed` is the scope that holds both.
  void see(const Release& release, Scope needed, hal::Ordering load);
  /// What its relaxed stores pass on to the threads in that scope.
  [[nodiscard]] const Release& released(Scope scope) const;

  Who who;
  Epoch now;
  Clock clock{};
  std::uint64_t news = 1;         ///< Changes whenever it hears of other threads.
  mutable bool is_stuck = false;  ///< Hangs has a note of it.
  /// The lanes of its last wave barrier, if it has done nothing since.
  std::uint64_t idle_with = 0;
  /// When its latest row of atomics began, with no write, wait or other call in it. 0: none has.
  std::uint64_t row_start = 0;
  Block* block = nullptr;
  Thread* stream = nullptr;
  std::array<RecentList, 2> recent_lists{};
  Fences fences{};
  std::array<Survey, 2> surveys{};
  std::unique_ptr<Kernel> kernel{};  ///< The one that this stream is running.
};

class Threads {
 public:
  explicit Threads(Findings& findings) : findings_(&findings) {}

  /// Takes an event that is about threads, kernels, barriers or other objects that order them.
  void take(const Event& event, SiteId site);
  /// `repeats`: a loop has just made the same fence.
  void fence(Thread& thread, hal::Ordering ordering, SiteId site, bool repeats = false);
  Thread& of(const Event& event) { return threads_.at(key(event.pe, event.thread)); }

  [[nodiscard]] Owners& owners() { return owners_; }
  [[nodiscard]] History& history() { return history_; }

  /// Reports the group calls that still wait for some of their threads.
  void report_incomplete_groups();
  /// Says how a kernel is held back by blocks that cannot start. Empty if none is.
  [[nodiscard]] static std::string explain_residency(const Thread& lane);

 private:
  struct Turn {
    std::uint64_t number;
    Clock clock;
    SiteId site;
  };

  static std::uint64_t key(std::uint32_t pe, std::uint64_t thread) {
    return std::uint64_t{pe} << 32 | thread;
  }
  void start(const Event& event);
  static void end_lane(const Thread& lane);
  void release(Thread& thread, const Event& event, SiteId site);
  void acquire(Thread& thread, const Event& event);

  // barriers.cpp has these.
  static Block& block_of(Thread& stream, std::uint64_t index);
  static void pass_block_barrier(Block& block);
  void open_barrier(Thread& stream, const Event& event);
  static void pass_grid_barrier(Kernel& kernel);
  void pass_wave_barrier(const Kernel& kernel, Block& block, std::uint32_t first,
                         std::uint64_t mask);
  void come_to_named_barrier(Thread& lane, const Event& event);
  void pass_named_barrier(Block& block, std::uint64_t number);

  /// The threads from `first` to before `end` have met, or those of them that are left.
  void check_group(Block& block, hal::Callers callers, std::uint32_t first, std::uint32_t end);

  Findings* findings_;
  Owners owners_;
  History history_;
  std::unordered_map<std::uint64_t, Thread> threads_;
  std::map<std::uint32_t, std::uint32_t> host_threads_;  ///< How many each PE has had.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::deque<Turn>> objects_;
};

}  // namespace belfry::sim::check
