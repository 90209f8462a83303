#include "sim/seeded/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim {
namespace {

using namespace std::chrono_literals;

constexpr Schedule::Duration turn_time = 1us;
/// A poller looks again after any progress. Not all is announced, so it also does after a time.
constexpr Schedule::Duration shortest_nap = 20us;
constexpr Schedule::Duration longest_nap = 1ms;
/// A job hangs once every poller has failed this often with nothing else happening. Two would do,
/// but for signal handlers and other processes.
constexpr std::uint32_t hopeless_polls = 100;

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the tables are zeroed already.
Schedule::Schedule(std::uint64_t seed, int processes)
    : seed_(seed),
      process_count_(processes),
      random_(seed, 0),
      by_priority_(random_.one_in(2)),
      mean_run_(by_priority_ ? random_.among({8U, 64U, 512U}) : random_.among({1U, 2U, 8U})),
      offer_odds_(random_.among({2U, 8U, 32U})) {
  for (int process = 0; process < processes; ++process) add(process, "main");
  turn(*choose()) = 1;
}

std::optional<TaskId> Schedule::add(int process, std::string_view name) {
  TaskId id = 0;
  while (id < task_limit_ && tasks_[id].state != State::vacant) ++id;
  if (id == most_tasks) return std::nullopt;
  Task& task = tasks_[id];
  task.state = State::ready;
  task.process = process;
  task.priority = static_cast<std::int64_t>(random_.next() >> 1);
  task.name = {};
  if (name.starts_with("belfry-")) name.remove_prefix(name.find('-') + 1);
  name.copy(task.name.data(), task.name.size() - 1);
  if (id == task_limit_) ++task_limit_;
  return id;
}

void Schedule::remove(TaskId task) {
  tasks_.at(task).state = State::vacant;
  note_progress();
}

void Schedule::remove_process(int process) {
  for (Task& task : std::span(tasks_).first(task_limit_)) {
    // It may still be on the list of an event that processes share, so it is never used again.
    if (task.process == process && task.state != State::vacant) task.state = State::dead;
  }
  note_progress();
}

void Schedule::note_progress() {
  ++progress_;
  progress_time_ = now();
}

void Schedule::poll(TaskId id, std::uint32_t attempt) {
  Task& task = tasks_.at(id);
  const bool goes_on = attempt == std::exchange(task.last_attempt, attempt) + 1;
  task.vain_polls = goes_on && task.seen_progress == progress_ ? task.vain_polls + 1 : 0;
  task.state = State::polling;
  task.seen_progress = progress_;
  task.due = (now() + std::clamp((now() - progress_time_) / 8, shortest_nap, longest_nap)).count();
}

void Schedule::wait(TaskId id, hal::Event& event, Duration limit) {
  Task& task = tasks_.at(id);
  task.state = State::waiting;
  task.due =
      (limit < hal::Scheduler::forever - now() ? now() + limit : hal::Scheduler::forever).count();
  task.next_waiter = std::exchange(event.first_waiter, id + 1);
  note_progress();
}

void Schedule::end_wait(TaskId id, hal::Event& event) {
  TaskId* link = &event.first_waiter;
  while (*link != 0 && *link != id + 1) link = &tasks_.at(*link - 1).next_waiter;
  if (*link != 0) *link = tasks_.at(id).next_waiter;
}

void Schedule::notify(hal::Event& event) {
  for (TaskId next = std::exchange(event.first_waiter, 0); next != 0;) {
    Task& task = tasks_.at(next - 1);
    if (task.state == State::waiting) task.state = State::ready;
    next = task.next_waiter;
  }
}

bool Schedule::can_run(const Task& task) const {
  switch (task.state) {
    case State::ready: return true;
    case State::polling: return task.seen_progress != progress_ || task.due <= now().count();
    case State::waiting: return task.due <= now().count();
    default: return false;
  }
}

std::optional<TaskId> Schedule::pick() {
  const TaskId last = holder.load(std::memory_order_relaxed);
  const bool run_ends = random_.one_in(mean_run_);
  if (last < task_limit_) {
    if (by_priority_ && run_ends) tasks_[last].priority = --lowest_priority_;
    if (!by_priority_ && !run_ends && tasks_[last].state == State::ready) return last;
  }
  std::optional<TaskId> best;
  unsigned candidates = 0;
  for (TaskId id = 0, limit = task_limit_; id < limit; ++id) {
    if (!can_run(tasks_[id])) continue;
    if (by_priority_ ? !best || tasks_[id].priority > tasks_[*best].priority
                     : random_.one_in(++candidates)) {
      best = id;
    }
  }
  return best;
}

bool Schedule::skip_to_next_due() {
  constexpr Duration never = hal::Scheduler::forever;
  Duration next_timer = never;
  Duration next_poll = never;
  bool hope = false;
  for (const Task& task : std::span(tasks_).first(task_limit_)) {
    if (task.state == State::waiting) next_timer = std::min(next_timer, Duration(task.due));
    if (task.state != State::polling) continue;
    next_poll = std::min(next_poll, Duration(task.due));
    hope = hope || task.vain_polls < hopeless_polls;
  }
  if (next_timer == never && !hope) return false;
  // Pollers must not make a distant timer take long to reach.
  if (next_timer != never) next_poll = std::max(next_poll, now() + (now() - progress_time_) / 8);
  now_.store(std::min(next_timer, next_poll), std::memory_order_relaxed);
  return true;
}

std::optional<TaskId> Schedule::choose() {
  now_.store(now() + turn_time, std::memory_order_relaxed);
  turns.store(turns.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  std::optional<TaskId> chosen = pick();
  if (!chosen && skip_to_next_due()) chosen = pick();
  if (!chosen) return std::nullopt;
  tasks_[*chosen].state = State::ready;
  holder.store(*chosen, std::memory_order_release);
  return chosen;
}

bool Schedule::has_timer_beyond(Duration time) const {
  return std::ranges::any_of(std::span(tasks_).first(task_limit_), [&](const Task& task) {
    return task.state == State::waiting && Duration(task.due) != hal::Scheduler::forever &&
           Duration(task.due) > now() + time;
  });
}

bool Schedule::is_stalled_for(TaskId id) const {
  return tasks_.at(id).seen_progress == progress_ && !has_timer_beyond({});
}

std::string Schedule::describe() const {
  constexpr int most_named = 8;
  std::string names;
  int pollers = 0;
  for (const Task& task : std::span(tasks_).first(task_limit_)) {
    if (task.state != State::polling || ++pollers > most_named) continue;
    const std::string_view name = task.name.data();
    if (!names.empty()) names += ", ";
    if (name.starts_with("pe-")) {
      names += fmt::format("PE {}", name.substr(3));
    } else {
      names += name == "stream" ? "a kernel" : name == "main" ? "the main thread" : "a thread";
      if (process_count_ > 1) names += fmt::format(" of PE {}", task.process);
    }
  }
  if (pollers > most_named) names += fmt::format(" and {} more", pollers - most_named);
  return pollers == 0 ? "every thread is blocked"
                      : "nothing is in flight, and these wait: " + names;
}

}  // namespace belfry::sim
