// The holder of the turn is trusted to give it up. This deals with one that does not:
//
//   its process has ended        the turn is passed on
//   it spins on memory           it is made to poll, which keeps the run repeatable
//   it blocks, or never stops    the schedule is released, with a warning
#pragma once

#include <memory>

#include "hal/base/scheduler.hpp"
#include "sim/seeded/scheduler.hpp"

namespace belfry::sim {

class Watchdog {
 public:
  explicit Watchdog(SeededScheduler& scheduler);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  using Duration = hal::Scheduler::Duration;

  void run();
  void look_at_process(TaskId holder);
  /// Gives whether the thread is on a processor.
  bool look_at_thread(const WatchedThreads::Watched& thread, bool new_turn);

  SeededScheduler* scheduler_;
  Duration blocked_since_{};
  Duration processor_time_at_turn_{};
  hal::Event stopped_;
  std::unique_ptr<hal::TaskHandle> task_;
};

}  // namespace belfry::sim
