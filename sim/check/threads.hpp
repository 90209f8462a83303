// The order that threads, streams, kernels and barriers give within a PE.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>

#include "sim/check/clock.hpp"
#include "sim/check/event.hpp"
#include "sim/check/finding.hpp"

namespace belfry::sim::check {

struct Thread;

struct Block {
  struct Arrival {
    Origin origin;
    hal::Callers callers;
    std::uint64_t digest;
  };

  /// What all its lanes know, from its last barrier. Lanes that have ended leave theirs in `left`.
  Clock clock;
  Clock left;
  std::uint64_t barriers = 0;
  std::map<std::uint32_t, Thread*> lanes{};
  std::map<std::uint32_t, Arrival> arrivals{};  ///< At a group call, by thread.
};

struct Kernel {
  std::uint64_t blocks_in_grid;
  std::uint64_t resident_blocks;
  std::uint32_t threads_in_block;
  std::uint32_t wave_size;
  Clock start;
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

  /// Whether what happened at `then` is ordered before what this thread does next.
  [[nodiscard]] bool knows(const Epoch& then) const {
    return then.id == now.id || clock.covers(then);
  }
  /// What it does from now on is not part of the result.
  Release release() { return {clock, {now.id, now.time++}}; }
  void acquire(const Release& other) { news += other.add_to(clock) ? 1 : 0; }
  void acquire(const Clock& other) { news += clock.join(other) ? 1 : 0; }

  Who who;
  Epoch now;
  Clock clock{};
  std::uint64_t news = 1;  ///< Changes whenever it hears of other threads.
  /// What its last fence lets a relaxed store pass on.
  std::optional<Release> fenced{};
  /// When its latest row of atomics began, with no write, wait or other call in it. 0: none has.
  std::uint64_t row_start = 0;
  std::array<Survey, 2> surveys{};
  Block* block = nullptr;
  Thread* stream = nullptr;
  std::optional<Kernel> kernel{};  ///< The one that this stream is running.
};

class Threads {
 public:
  explicit Threads(Findings& findings) : findings_(&findings) {}

  /// Takes an event that is about threads, kernels, barriers or other objects that order them.
  void take(const Event& event, SiteId site);
  Thread& of(const Event& event) { return threads_.at(key(event.pe, event.thread)); }
  std::uint32_t new_counter() { return ++owners_; }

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
  void release(Thread& thread, const Event& event, SiteId site);
  void acquire(Thread& thread, const Event& event);
  static Block& block_of(Kernel& kernel, std::uint64_t index);
  void open_barrier(Thread& stream, const Event& event);
  static void pass_barrier(const Thread& stream, std::uint32_t index, Block& block, Clock known);
  /// The threads from `first` to before `end` have met, or those of them that are left.
  void check_group(Block& block, hal::Callers callers, std::uint32_t first, std::uint32_t end);

  Findings* findings_;
  std::uint32_t owners_ = 0;
  std::unordered_map<std::uint64_t, Thread> threads_;
  std::map<std::uint32_t, std::uint32_t> host_threads_;  ///< How many each PE has had.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::deque<Turn>> objects_;
};

}  // namespace belfry::sim::check
