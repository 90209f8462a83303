// Time, waiting and starting tasks. Nothing else in Belfry reads a clock, sleeps or creates a
// thread, so whoever implements Scheduler decides the order of a whole run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <belfry/hal/task.hpp>

namespace belfry::hal {

/// Something that tasks wait for. All zeroes is a valid state, and it works in memory that
/// processes share. Read `count`, test the condition, then wait with the count that was read.
struct Event {
  std::atomic<std::uint32_t> count{0};
  std::atomic<std::uint32_t> sleepers{0};
};

/// Owns a started task. Destruction waits for it to end.
class TaskHandle {
 public:
  virtual ~TaskHandle() = default;
};

class Scheduler {
 public:
  using Duration = std::chrono::nanoseconds;
  static constexpr Duration forever = Duration::max();

  virtual ~Scheduler() = default;

  /// `body` must not throw.
  [[nodiscard]] virtual std::unique_ptr<TaskHandle> spawn(const std::string& name,
                                                          const TaskLocals& locals,
                                                          std::function<void()> body) = 0;
  /// The caller polls memory; `attempt` counts the failed polls of this wait.
  virtual void pause(std::uint32_t attempt) = 0;
  /// Returns once the event's count differs from `seen` or `limit` has passed, and maybe sooner.
  virtual void wait(Event& event, std::uint32_t seen, Duration limit) = 0;
  virtual void notify(Event& event) = 0;
  [[nodiscard]] virtual Duration now() = 0;
};

/// The calling task's scheduler. Unless another was handed down it is the free-running one, whose
/// tasks are threads and whose clock is the system's.
Scheduler& scheduler();

/// Blocks until `ready()`. Whoever makes it true must notify `event` afterwards.
template <class Predicate>
void wait_until(Event& event, Predicate ready) {
  for (;;) {
    const std::uint32_t seen = event.count.load();
    if (ready()) return;
    scheduler().wait(event, seen, Scheduler::forever);
  }
}

}  // namespace belfry::hal
