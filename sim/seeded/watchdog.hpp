// The holder of the turn is trusted to give it up. This deals with one that does not:
//
//   its process has ended        the turn is passed on
//   it spins on memory           it is made to poll, which keeps the run repeatable
//   it blocks, or never stops    the schedule is released, with a warning
#pragma once

#include "hal/base/scheduler.hpp"
#include "sim/seeded/scheduler.hpp"

namespace belfry::sim {

class Watchdog {
 public:
  explicit Watchdog(SeededScheduler& scheduler) : scheduler_(&scheduler) {}

  /// Returns once `stopped` has been notified, or soon after a release. The caller must be no task
  /// of the schedule.
  void run(hal::Event& stopped);

 private:
  using Duration = hal::Scheduler::Duration;

  void look_at_process(TaskId holder);
  /// Gives whether the thread is on a processor.
  bool look_at_thread(const WatchedThreads::Watched& thread, bool new_turn);

  SeededScheduler* scheduler_;
  Duration blocked_since_{};
  Duration processor_time_at_turn_{};
};

}  // namespace belfry::sim
