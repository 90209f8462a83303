// One running kernel: its resident blocks, and the rounds in which their waves take turns.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "hal/gpu/cpu/fiber.hpp"
#include "hal/gpu/cpu/include/hip/detail/launch.h"
#include "hal/gpu/cpu/nvidia.hpp"
#include "hal/gpu/cpu/residents.hpp"
#include "hal/gpu/cpu/sleepers.hpp"
#include "hal/gpu/cpu/wave.hpp"

namespace belfry::hal::executor {

class Kernel;

constexpr unsigned most_threads_in_block = 1024;
constexpr int widest_grid = 0x7fff'ffff;
constexpr int tallest_grid = 0xffff;
constexpr std::size_t most_dynamic_shared_bytes = std::size_t{256} << 10;

struct Block {
  struct Free {
    std::align_val_t alignment;
    void operator()(void* bytes) const;
  };
  struct Storage {
    const void* key;
    std::unique_ptr<void, Free> bytes;
  };
  /// What the threads brought to a block barrier.
  struct Tally {
    unsigned count = 0;
    std::uint64_t first_value = 0;
  };

  Kernel* kernel = nullptr;
  std::uint64_t index = 0;
  Coordinates coordinates{};
  std::vector<Lane> lanes;
  std::vector<Wave> waves;
  std::vector<Storage> shared;
  std::size_t static_shared_bytes = 0;

  unsigned live = 0;
  unsigned at_barrier = 0;
  unsigned at_grid = 0;
  std::array<unsigned, 16> at_named{};
  Tally collective;
  /// Stays valid until every thread has read it, since the next barrier needs them all.
  Tally gathered;
  std::vector<std::vector<Nap>> naps;  ///< For each wave, under a seed.
  // These two are the Residents'.
  Block* next_resident = nullptr;
  Block** link_to_this = nullptr;

  void try_complete_barrier();
};

class Kernel {
 public:
  /// What the lanes did in one round.
  struct Activity {
    bool progress = false;  ///< Some lane did more than poll again.
    bool exits = false;     ///< Some lane ended.
    unsigned pauses = 0;    ///< Waves in which a lane paused.
    unsigned slices = 0;    ///< Waves that were stopped in mid-run, and may be in a bare spin loop.
  };

  /// Lasts until every lane that is awake has polled. Scattered lanes take many rounds for that.
  struct Sweep {
    bool worked = false;    ///< A lane has begun a wait, or ended.
    bool doubtful = false;  ///< A lane has polled in a loop that may do more.
    bool polled = false;    ///< A lane has polled.
    bool complete = false;  ///< It began with no lane napping.
    unsigned rounds = 0;
  };

  /// The lanes inherit the calling task's locals.
  Kernel(const Launch& shape, const KernelBody& code, const Options& how, FiberPool& pool,
         std::uint64_t seed);

  /// Runs to the end, unless `cancelled` is set. False: it failed or was cancelled.
  bool run(const std::atomic<bool>& cancelled);

  /// The kernel ends when the running lane has left. An empty reason prints nothing.
  void fail(std::string reason);
  [[nodiscard]] bool has_failed() const { return failed_; }

  const Launch& launch;
  const KernelBody& body;
  const Options& options;
  const bool nvidia = acts_as_nvidia();
  const std::uint32_t number = ++launches;
  FiberPool& fibers;
  Random random;
  Activity activity;
  Sweep sweep;
  /// Whether only one task runs at a time. Lanes that wait then take naps.
  bool seeded = false;
  Sleepers sleepers;
  /// Turns of waves and polls of lanes so far, under a seed. Tests bound what waiting costs by it.
  std::uint64_t steps = 0;

 private:
  [[nodiscard]] std::uint64_t most_resident() const;
  [[nodiscard]] std::size_t resident() const;
  void admit_blocks();
  void run_round(const std::atomic<bool>& cancelled);
  /// Lets other waves leave their converged scopes. If any did, it gives the wave at `place` of the
  /// round another turn, and true.
  bool clear_way_for(std::size_t place);
  void complete_grid_barrier();
  void check_for_deadlock();
  void retire_blocks();
  void want_more_blocks();
  void want_more_blocks_under_seed();
  void let_other_tasks_run();
  bool set_waiting_blocks_aside();
  void give_up_turn(const std::atomic<bool>& cancelled);
  /// Gives the attempt to pause with, if the round has ended a sweep.
  std::optional<std::uint32_t> end_round();
  std::uint32_t end_sweep(bool worked);
  void begin_sweep(bool stalled);

  static inline std::atomic<std::uint32_t> launches{0};

  TaskLocals locals_;
  std::uint64_t blocks_in_grid_;
  unsigned threads_in_block_;
  std::uint64_t next_block_ = 0;
  std::uint64_t wanted_resident_ = 1;
  // A resident block is in one of these two, or among the sleepers.
  Blocks blocks_;  ///< Those that take part in rounds.
  Blocks at_grid_;
  std::optional<Residents> residents_;  ///< After the blocks, so that it is destroyed first.
  std::vector<Wave*> order_;
  std::size_t turns_since_clearing_ = 0;  ///< Since clear_way_for() last gave true.
  std::uint64_t rounds_since_retirement_ = 0;
  std::uint64_t rounds_since_exit_ = 0;
  std::uint32_t sparse_rounds_ = 0;
  std::uint32_t stalled_sweeps_ = 0;
  std::uint32_t idle_polls_ = 0;
  std::uint32_t doubtful_polls_ = 0;
  std::uint32_t idle_sweeps_ = 0;
  bool last_sweep_idle_ = false;
  bool failed_ = false;
  std::string failure_;
};

// These three are in lane.cpp.

/// Runs one turn of `wave`. Call it on the thread's own stack.
void run_turn(Wave& wave);
/// Lets the wave's last turn go on until one more of its wave operations is complete. False: a
/// lane has paused, or the kernel has failed.
bool extend_turn(Wave& wave);
/// What every fiber runs.
[[noreturn]] void run_lanes(FirstSwitch first);

}  // namespace belfry::hal::executor
