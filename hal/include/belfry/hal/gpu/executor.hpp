// What a lane can ask of the CPU executor. Both <hip/hip_runtime.h> for the CPU platform and
// Belfry's own device code are written on these calls. Those that speak of a lane, a wave or a
// block must be called from a lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <belfry/hal/base/task.hpp>

namespace belfry::hal::executor {

struct Options {
  /// Lanes in a wave: 32 or 64. 0 means 64, or 32 in a program with CUDA source, which refuses 64.
  int wave_size = 0;
  /// Blocks of one kernel that run at once. 0: all of them.
  int resident_blocks = 0;
  /// Bytes of stack for each lane.
  std::size_t stack_size = std::size_t{64} << 10;
  /// Lanes that spin hold up the rest of their wave, as on a GPU with one program counter a wave.
  bool lockstep = false;
  /// Not 0: seeds the order in which waves run and splits active masks into arbitrary subsets, as a
  /// GPU with independent thread scheduling may.
  std::uint64_t scatter_seed = 0;
};

/// The options of the process's own Machine: what `source` gives, or the defaults if none was set.
Options process_options();
void set_process_options_source(Options (*source)());

/// Gives every GPU of this process NVIDIA's rules, for good: 32 lanes in a wave, and
/// the others that docs/cuda.md lists. A file that includes a CUDA header calls it before main().
void act_as_nvidia();

/// The emulated GPUs of one PE, with their streams. Destruction waits for all their work.
class Machine {
 public:
  explicit Machine(const Options& options);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// Ends every running kernel and drops queued work, for when the job has failed. Any task may
  /// call it.
  void cancel();

  struct State;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// The source line of a wave operation or barrier.
struct Site {
  const char* file;
  int line;

  [[gnu::always_inline]] static constexpr Site here(const char* file = __builtin_FILE(),
                                                    int line = __builtin_LINE()) {
    return {file, line};
  }
};

[[gnu::always_inline]] inline bool in_kernel() { return hal::detail::lane_task != nullptr; }

unsigned wave_size();
[[gnu::const]] unsigned lane_id();
unsigned thread_in_block();
unsigned threads_in_block();
std::uint64_t block_in_grid();
/// Counts the kernels that this process has started.
std::uint32_t launch_number();

struct Stack {
  const void* bottom;
  std::size_t bytes;
};
Stack lane_stack();

enum class WaveOperation : std::uint8_t { sync, ballot, all, shuffle, match, active_mask, in_step };

// A wave operation is two calls. The first ends in a jump to another lane's stack, and so a lane
// comes back from it by a jump too. The processor would mispredict a return every time, because
// that lane made its call one operation earlier.
using Resumption = void*;
Resumption begin_any_subset(Site site);
Resumption begin_with_mask(std::uint64_t mask, WaveOperation operation, std::uint64_t value,
                           unsigned source_lane, Site site);
Resumption begin_with_converged(WaveOperation operation, std::uint64_t value, unsigned source_lane,
                                Site site);
std::uint64_t end_operation(Resumption resumption);

/// Some of the lanes of this wave that are at `site`, whichever way they came. It needs no
/// position, and does not wait for lanes that spin.
[[gnu::always_inline]] inline std::uint64_t any_subset(Site site = Site::here()) {
  return end_operation(begin_any_subset(site));
}

/// Where a wave has one program counter, waits for the lanes that will reach the caller's position.
/// Unless it `always_waits`, it goes on without lanes that spin, since they may be waiting for the
/// caller's next store. It promises no order, so `belfry check` does not hear of it.
void keep_in_step(bool always_waits, Site site);

/// Says that the lane is in a stretch of code which the lanes of `mask` entered together, or in
/// none if that is 0. Gives the mask that it replaces. See ConvergedScope in lanes.hpp.
std::uint64_t set_converged_scope(std::uint64_t mask);

/// Waits for every lane in `mask` that has not exited to make a call with the same mask. `site` is
/// named if that never happens. `all` gives 1 if no lane passes 0. A shuffle from a lane that takes
/// no part gives 0, or poison under NVIDIA's rules.
[[gnu::always_inline]] inline std::uint64_t with_mask(std::uint64_t mask, WaveOperation operation,
                                                      std::uint64_t value, unsigned source_lane,
                                                      Site site) {
  return end_operation(begin_with_mask(mask, operation, value, source_lane, site));
}

/// The same among the lanes that reach the caller's position (see frame.hpp). It waits for lanes
/// that are still on their way, however long they take.
[[gnu::always_inline]] inline std::uint64_t with_converged(WaveOperation operation,
                                                           std::uint64_t value,
                                                           unsigned source_lane, Site site) {
  return end_operation(begin_with_converged(operation, value, source_lane, site));
}

[[gnu::always_inline]] inline void sync_wave(std::uint64_t mask) {
  with_mask(mask, WaveOperation::sync, 0, 0, {});
}

[[gnu::always_inline]] inline std::uint64_t ballot(std::uint64_t mask, bool predicate) {
  return with_mask(mask, WaveOperation::ballot, predicate ? 1 : 0, 0, {});
}

[[gnu::always_inline]] inline std::uint64_t shuffle(std::uint64_t mask, std::uint64_t value,
                                                    unsigned source_lane) {
  return with_mask(mask, WaveOperation::shuffle, value, source_lane, {});
}

/// The lanes in `mask` that pass the same value as this one.
[[gnu::always_inline]] inline std::uint64_t match_any(std::uint64_t mask, std::uint64_t value) {
  return with_mask(mask, WaveOperation::match, value, 0, {});
}

/// Waits for every thread of the block that has not exited.
void sync_block();
/// A block barrier that also gives every thread the value passed by thread 0.
std::uint64_t broadcast_block(std::uint64_t value);

/// A block barrier that gives the number of threads that passed true.
unsigned count_block(bool predicate, Site site);
/// Waits until `threads` threads of the block have come to barrier `id`, which is below 16.
void sync_named(unsigned id, unsigned threads, Site site);
/// Counts as one of those threads, but does not wait.
void arrive_named(unsigned id, unsigned threads, Site site);
/// Waits for every thread of the grid that has not exited. Needs a cooperative launch.
void sync_grid(Site site);

/// The scheduler's clock, and a switch point.
std::uint64_t clock_nanoseconds();

/// This block's storage for `key`, filled with a poison pattern when first asked for.
void* block_storage(const void* key, std::size_t size, std::size_t alignment);
/// This block's share of the shared memory that the launch asked for.
void* dynamic_block_storage();

/// Other lanes may run here. Cheap, and called at every atomic access.
void switch_point();
/// This lane polled and found nothing, so other lanes and tasks do run here. `attempt` counts the
/// failed polls of a wait that only another task can end.
void pause(std::uint32_t attempt = attempt_of_unknown_wait);
/// Ends the whole kernel without unwinding. Its stream reports hipErrorLaunchFailure.
[[noreturn]] void abort_kernel();

/// While one lives, the calling lane or host thread is not pre-empted, so it may hold a lock.
class NoPreemption {
 public:
  NoPreemption();
  ~NoPreemption();
  NoPreemption(const NoPreemption&) = delete;
  NoPreemption& operator=(const NoPreemption&) = delete;
};

/// Whether the caller is a host thread that is outside every NoPreemption.
bool may_be_preempted();

}  // namespace belfry::hal::executor
