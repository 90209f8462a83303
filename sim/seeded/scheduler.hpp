// Runs one process's tasks in the order that a Schedule gives. Each is a thread, which sleeps until
// it is handed the turn.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/mapping.hpp"
#include "hal/base/scheduler.hpp"
#include "sim/seeded/confinement.hpp"
#include "sim/seeded/schedule.hpp"
#include "sim/seeded/watched_threads.hpp"

namespace belfry::sim {

class SeededScheduler final : public hal::Scheduler,
                              public std::enable_shared_from_this<SeededScheduler> {
 public:
  /// Ends the job. If it returns, it must have woken some task.
  using HangHandler = std::function<void(const std::string& cause)>;

  /// Makes a schedule in memory of its own, which has `spare` bytes more at its end.
  static hal::Mapping make_schedule(std::uint64_t seed, int processes, std::size_t spare);
  static constexpr std::size_t schedule_bytes =
      hal::round_up(sizeof(Schedule), hal::largest_page_bytes);

  /// `memory` starts with a Schedule, in which this is process number `process`.
  SeededScheduler(hal::Mapping memory, int process, HangHandler on_hang);

  /// The calling thread's, if it is a task that is running the program's or the library's code
  /// under a schedule that still holds.
  static SeededScheduler* of_this_thread();
  /// The calling thread keeps the turn, but is no longer scheduled: its process is ending, or is a
  /// forked copy.
  static void desert();

  /// Makes the calling thread the task `id`, and returns at its first turn.
  void enter(TaskId id);
  /// Keeps the calling task, which must be the only one, and all later ones on its present core
  /// until the release.
  void keep_to_one_core(const Confinement::Stay* starter) { confinement_.begin(starter); }
  /// Says that the calling task runs the program's host code from now on.
  void watch_this_task();
  /// Ends the calling task.
  void exit();
  /// Adds a task for a thread that the program starts, and which must then enter(). Nothing if
  /// there are too many.
  std::optional<TaskId> add_thread();
  void cancel_thread(TaskId id) { schedule_->remove(id); }

  /// Gives up the schedule, for the whole job. The first caller warns, unless `reason` is empty.
  void release(std::string_view reason);
  void note_system_clock();
  /// Passes on the turn that a process has died with.
  void succeed(TaskId dead_holder);

  [[nodiscard]] Schedule& schedule() const { return *schedule_; }
  [[nodiscard]] std::span<std::byte> spare() const;
  [[nodiscard]] int process() const { return process_; }
  [[nodiscard]] bool has_threads() const { return has_threads_; }
  [[nodiscard]] WatchedThreads& watched() { return watched_; }

  std::unique_ptr<hal::TaskHandle> spawn(const std::string& name, const hal::TaskLocals& locals,
                                         std::function<void()> body) override;
  std::unique_ptr<hal::TaskHandle> attach(const std::string& name, hal::Event& event,
                                          std::function<Duration()> step) override;
  [[nodiscard]] bool takes_turns() const override { return !schedule_->released; }
  void offer() override;
  void pause(std::uint32_t attempt) override;
  void pause_and_poll(std::uint32_t attempt, const Poll& poll) override;
  [[nodiscard]] bool is_stalled() const override;
  void wait(hal::Event& event, std::uint32_t seen, Duration limit) override;
  void notify(hal::Event& event) override;
  Duration now() override;

 private:
  class Thread;
  class Stepper;

  /// Whether the caller is the holder. If it should be and is not, the schedule is released.
  bool holds();
  /// Whether other processes may map the schedule.
  [[nodiscard]] bool is_shared() const { return memory_.size() > schedule_bytes; }
  [[nodiscard]] int futex_operation(int operation) const;
  TaskId add(std::string_view name);
  void note_pause(TaskId id, std::uint32_t attempt);
  /// Gives the poll that it replaces.
  const Poll* set_poll(TaskId id, const Poll* poll);
  /// Takes the turn of a task that is in pause_and_poll(). False: its own thread must take it.
  bool poll_for(TaskId id);
  /// Lets the next task run, and returns at the turn of `self`, if that is a task.
  void give_way(std::optional<TaskId> self);
  std::optional<TaskId> choose();
  void hand_to(TaskId id);
  void await_turn(TaskId id);

  hal::Mapping memory_;
  Schedule* schedule_;
  int process_;
  HangHandler on_hang_;
  bool has_threads_ = false;
  /// Released by hand_to() and acquired by await_turn(). The turn may pass through other processes
  /// in between, and ThreadSanitizer cannot follow it there.
  std::atomic<bool> handed_on_{false};
  /// By task. The holder runs these itself, which saves two switches of thread.
  std::vector<Stepper*> steppers_;
  std::mutex threadless_mutex_;
  std::vector<Stepper*> threadless_;  ///< Those that a release must start threads for.
  std::mutex polls_mutex_;            ///< A release may come in mid-poll.
  /// By task. Null unless it is in pause_and_poll() and its wait is not over.
  std::vector<const Poll*> polls_;

  WatchedThreads watched_;
  Confinement confinement_;
};

inline constexpr std::string_view real_gpu_reason =
    "its kernels run on a real GPU; the seed still shuffles what the NIC does";

/// For a job that is therefore never scheduled. It warns once a process.
void warn_of_real_gpu();

}  // namespace belfry::sim
