// Time, waiting and starting tasks. Nothing else that a seeded run uses reads a clock, sleeps or
// creates a thread, so whoever implements Scheduler decides the order of a whole run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <belfry/hal/base/task.hpp>

namespace belfry::hal {

/// Something that tasks wait for. All zeroes is a valid state, and it works in memory that
/// processes share. Read `count`, test the condition, then wait with the count that was read.
struct Event {
  std::atomic<std::uint32_t> count{0};
  std::atomic<std::uint32_t> sleepers{0};
  std::uint32_t first_waiter = 0;  ///< For a scheduler that keeps a list of them.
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
  /// Starts a task that needs no stack of its own. `step` does a little work, and gives how long it
  /// has no more unless `event` is notified. It must not throw or wait. Destroying the handle ends
  /// the task.
  [[nodiscard]] virtual std::unique_ptr<TaskHandle> attach(const std::string& name, Event& event,
                                                           std::function<Duration()> step);
  /// Whether only one task runs at a time.
  [[nodiscard]] virtual bool takes_turns() const { return false; }
  /// Another task may run here, although the caller has more to do.
  virtual void offer() {}
  /// The caller polls memory; `attempt` counts the failed polls of this wait.
  virtual void pause(std::uint32_t attempt) = 0;
  /// Gives the attempt of the next pause, or nothing if the wait is over.
  using Poll = std::function<std::optional<std::uint32_t>()>;
  /// Pauses and polls in turn. A scheduler may call `poll` on another thread, to save waking this
  /// one. So `poll` must not throw, wait or use the calling task's locals.
  virtual void pause_and_poll(std::uint32_t attempt, const Poll& poll);
  /// Whether no task has done anything since the one whose turn it is last paused, and none waits
  /// for a time. Only a scheduler that takes turns can know.
  [[nodiscard]] virtual bool is_stalled() const { return false; }
  /// Returns once the event's count differs from `seen` or `limit` has passed, and maybe sooner.
  virtual void wait(Event& event, std::uint32_t seen, Duration limit) = 0;
  virtual void notify(Event& event) = 0;
  [[nodiscard]] virtual Duration now() = 0;
};

/// While one lives, this thread's calls to the C library are a scheduler's own. Those that block or
/// start threads must not be taken for the program's.
class OwnCalls {
 public:
  OwnCalls() { ++depth; }
  ~OwnCalls() { --depth; }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

  static bool active() { return depth != 0; }

 private:
  static inline constinit thread_local int depth = 0;
};

/// The scheduler whose tasks are threads and whose clock is the system's.
Scheduler& free_running();

/// The calling task's scheduler: the one handed down to it, or else the process's.
Scheduler& scheduler();
/// The process's is the free-running one until this is called. `chosen` must never be destroyed.
void set_process_scheduler(Scheduler& chosen);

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
