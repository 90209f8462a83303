// Which task of a seeded run goes next. One task runs at a time, the holder, and only it reads or
// writes the schedule, so the seed is all that decides. Between processes this is shared memory,
// and holds no pointers.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hal/base/random.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry::sim {

using TaskId = std::uint32_t;

class Schedule {
 public:
  using Duration = hal::Scheduler::Duration;

  static constexpr std::uint32_t most_tasks = 1 << 16;
  static constexpr std::uint32_t most_processes = 1 << 14;

  /// Any process may read or write these.
  struct Process {
    pid_t id;
    bool claimed;
    /// It has joined its job and not left, so its death ends the job.
    bool in_job;
  };

  /// Must be made in zeroed memory, of which it touches only what it needs. Process `p` starts with
  /// task `p`, and one of those is the holder.
  Schedule(std::uint64_t seed, int processes);

  /// A new task, which is ready. Nothing if there are too many.
  std::optional<TaskId> add(int process, std::string_view name);
  void remove(TaskId task);
  void remove_process(int process);

  // The holder says why it is giving way, unless it is just being polite, and then calls choose().

  /// It has done something that another task may be polling for.
  void note_progress();
  /// It has polled in vain, `attempt` times so far in this wait. Unless that is one more than
  /// last time, the loop is taken to be the program's own, which may end by itself.
  void poll(TaskId id, std::uint32_t attempt);
  void wait(TaskId id, hal::Event& event, Duration limit);
  /// Must follow wait() once the task has been chosen again.
  void end_wait(TaskId id, hal::Event& event);
  void notify(hal::Event& event);
  /// Whether the holder should give way at a point where it need not.
  bool takes_offer() { return random_.one_in(offer_odds_); }

  /// Makes a task the holder. Nothing: no task can ever go on.
  std::optional<TaskId> choose();
  /// Whether a task sleeps that will wake, but not within `time`.
  [[nodiscard]] bool has_timer_beyond(Duration time) const;
  /// Whether there has been no progress since the task's last poll(), and no timer is set.
  [[nodiscard]] bool is_stalled_for(TaskId id) const;
  /// Lists what the tasks are doing.
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] int processes() const { return process_count_; }
  [[nodiscard]] Duration now() const { return now_.load(std::memory_order_relaxed); }
  [[nodiscard]] TaskId task_limit() const { return task_limit_; }
  [[nodiscard]] int process_of(TaskId task) const { return tasks_.at(task).process; }
  [[nodiscard]] Process& process(int index) { return processes_.at(index); }
  /// A futex, which is 1 from when the task is handed its turn until it has woken.
  [[nodiscard]] std::atomic_ref<std::uint32_t> turn(TaskId task) {
    return std::atomic_ref(tasks_.at(task).turn);
  }
  [[nodiscard]] std::uint32_t* turn_word(TaskId task) { return &tasks_.at(task).turn; }

  // For those that are not the holder.
  std::atomic<TaskId> holder{0};
  std::atomic<std::uint64_t> turns{0};
  /// Set when the schedule is given up, and every task runs freely from then on.
  std::atomic<bool> released{false};
  std::atomic<bool> warned_of_clock{false};
  /// The system's clock at the release, less the virtual one.
  std::atomic<Duration> clock_offset{};

 private:
  enum class State : std::uint8_t { vacant, ready, polling, waiting, dead };

  struct Task {
    std::uint32_t turn;
    State state;
    std::atomic<int> process;  ///< Watchdogs read it too.
    TaskId next_waiter;        ///< Plus one, as is Event::first_waiter.
    std::uint32_t last_attempt;
    std::uint32_t vain_polls;  ///< In one wait, with no progress in between.
    std::int64_t priority;
    std::uint64_t seen_progress;
    Duration::rep due;
    std::array<char, 16> name;
  };

  [[nodiscard]] bool can_run(const Task& task) const;
  std::optional<TaskId> pick();
  bool skip_to_next_due();

  std::uint64_t seed_;
  int process_count_;
  hal::Random random_;

  // Half of the seeds run the task of highest priority, and now and then send it to the back. That
  // finds what needs one task to fall far behind. The others pick any task, for a run of turns.
  bool by_priority_;
  unsigned mean_run_;
  unsigned offer_odds_;
  std::int64_t lowest_priority_ = 0;

  std::atomic<Duration> now_{};
  std::uint64_t progress_ = 0;
  Duration progress_time_{};

  std::atomic<TaskId> task_limit_{0};
  std::array<Process, most_processes> processes_;
  std::array<Task, most_tasks> tasks_;
};

}  // namespace belfry::sim
