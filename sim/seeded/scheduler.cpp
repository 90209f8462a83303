#include "sim/seeded/scheduler.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <new>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "hal/base/thread_state.hpp"
#include "sim/seeded/interpose.hpp"
#include "sim/seeded/tasks.hpp"

namespace belfry::sim {
namespace {

using hal::OwnCalls;

struct Membership {
  SeededScheduler* scheduler = nullptr;
  TaskId task = 0;
};

constinit thread_local Membership membership;

/// A search of many seeds would otherwise say the same for each.
void warn_unrepeatable(std::string_view reason) {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  fmt::print(stderr, "belfry: warning: the seed does not fix this run, because {}\n", reason);
}

}  // namespace

hal::Mapping SeededScheduler::make_schedule(std::uint64_t seed, int processes, std::size_t spare) {
  if (std::cmp_greater(processes, Schedule::most_processes)) {
    throw Error(fmt::format("a seed can schedule {} processes, not {}", Schedule::most_processes,
                            processes));
  }
  hal::Mapping memory = hal::Mapping::create(schedule_bytes + spare, /*shared=*/spare != 0);
  new (memory.data()) Schedule(seed, processes);
  return memory;
}

SeededScheduler::SeededScheduler(hal::Mapping memory, int process, HangHandler on_hang)
    : memory_(std::move(memory)),
      schedule_(std::launder(reinterpret_cast<Schedule*>(memory_.data()))),
      process_(process),
      on_hang_(std::move(on_hang)) {
  divert_libc();
}

std::span<std::byte> SeededScheduler::spare() const {
  return std::span(memory_.data(), memory_.size()).subspan(schedule_bytes);
}

SeededScheduler* SeededScheduler::of_this_thread() {
  SeededScheduler* found = membership.scheduler;
  return found == nullptr || OwnCalls::active() || found->schedule_->released ? nullptr : found;
}

void SeededScheduler::desert() {
  membership = {};
  hal::current_task().scheduler = &hal::free_running();
}

void SeededScheduler::enter(TaskId id) {
  membership = {this, id};
  hal::current_task().scheduler = this;
  confinement_.add_this_thread();
  if (schedule_->released) confinement_.lift();
  await_turn(id);
}

void SeededScheduler::watch_this_task() {
  watched_.add_this_thread(membership.task);
  hal::note_stack_start();
}

void SeededScheduler::exit() {
  if (membership.scheduler != this) return;
  watched_.remove(membership.task);
  confinement_.remove_this_thread();
  if (holds()) {
    schedule_->remove(membership.task);
    give_way(std::nullopt);
  }
  desert();
}

TaskId SeededScheduler::add(std::string_view name) {
  if (const std::optional<TaskId> id = schedule_->add(process_, name)) return *id;
  throw Error(fmt::format("a seed can schedule only {} threads and streams; start fewer",
                          Schedule::most_tasks));
}

std::optional<TaskId> SeededScheduler::add_thread() {
  has_threads_ = true;
  return schedule_->add(process_, "thread");
}

void warn_of_real_gpu() { warn_unrepeatable(real_gpu_reason); }

void SeededScheduler::release(std::string_view reason) {
  const OwnCalls own;
  if (schedule_->released) return;
  schedule_->clock_offset = hal::free_running().now() - schedule_->now();
  if (schedule_->released.exchange(true)) return;
  if (!reason.empty()) warn_unrepeatable(reason);
  confinement_.lift();
  for (TaskId id = 0; id < schedule_->task_limit(); ++id) hand_to(id);
  const std::scoped_lock lock(threadless_mutex_);
  for (Stepper* stepper : std::exchange(threadless_, {})) stepper->start_thread();
}

void SeededScheduler::note_system_clock() {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true) || schedule_->warned_of_clock.exchange(true)) return;
  const OwnCalls own;
  std::fputs(
      "belfry: warning: the program reads the system's clock, which the seed does not fix; "
      "whatever depends on it may differ between runs\n",
      stderr);
}

void SeededScheduler::succeed(TaskId dead_holder) {
  const int process = schedule_->process_of(dead_holder);
  // Every process's watchdog may be trying.
  if (!schedule_->holder.compare_exchange_strong(dead_holder, Schedule::most_tasks)) return;
  schedule_->remove_process(process);
  if (const std::optional<TaskId> next = choose()) hand_to(*next);
}

bool SeededScheduler::holds() {
  if (schedule_->released) return false;
  if (membership.scheduler == this) return true;
  release("a thread that is older than the schedule has called Belfry");
  return false;
}

std::unique_ptr<hal::TaskHandle> SeededScheduler::spawn(const std::string& name,
                                                        const hal::TaskLocals& locals,
                                                        std::function<void()> body) {
  if (!holds()) return hal::free_running().spawn(name, locals, std::move(body));
  const TaskId id = add(name);
  try {
    return std::make_unique<Thread>(*this, id, name, locals, std::move(body));
  } catch (...) {
    schedule_->remove(id);
    throw;
  }
}

std::unique_ptr<hal::TaskHandle> SeededScheduler::attach(const std::string& name, hal::Event& event,
                                                         std::function<Duration()> step) {
  if (!holds()) return Scheduler::attach(name, event, std::move(step));
  return std::make_unique<Stepper>(*this, name, event, std::move(step));
}

void SeededScheduler::offer() {
  if (!OwnCalls::active() && holds() && schedule_->takes_offer()) give_way(membership.task);
}

void SeededScheduler::pause(std::uint32_t attempt) {
  if (!holds()) {
    hal::free_running().pause(attempt);
    return;
  }
  note_pause(membership.task, attempt);
  give_way(membership.task);
}

void SeededScheduler::note_pause(TaskId id, std::uint32_t attempt) {
  // A wait's first attempt follows whatever work led up to it.
  if (attempt == 0) {
    schedule_->note_progress();
  } else {
    schedule_->poll(id, attempt);
  }
}

void SeededScheduler::pause_and_poll(std::uint32_t attempt, const Poll& poll) {
  std::optional next = attempt;
  for (; next && holds(); next = poll()) {
    set_poll(membership.task, &poll);
    pause(*next);
    if (set_poll(membership.task, nullptr) == nullptr) return;
  }
  if (next) hal::free_running().pause_and_poll(*next, poll);
}

const hal::Scheduler::Poll* SeededScheduler::set_poll(TaskId id, const Poll* poll) {
  const OwnCalls own;
  const std::scoped_lock lock(polls_mutex_);
  if (id >= polls_.size()) polls_.resize(id + 1);
  return std::exchange(polls_[id], poll);
}

bool SeededScheduler::poll_for(TaskId id) {
  const std::scoped_lock lock(polls_mutex_);
  if (id >= polls_.size() || polls_[id] == nullptr) return false;
  const std::optional<std::uint32_t> attempt = (*polls_[id])();
  if (attempt) {
    note_pause(id, *attempt);
  } else {
    polls_[id] = nullptr;
  }
  return attempt.has_value();
}

bool SeededScheduler::is_stalled() const {
  return !schedule_->released && schedule_->is_stalled_for(schedule_->holder);
}

void SeededScheduler::wait(hal::Event& event, std::uint32_t seen, Duration limit) {
  if (!holds()) {
    hal::free_running().wait(event, seen, limit);
    return;
  }
  if (event.count != seen) return;
  schedule_->wait(membership.task, event, limit);
  give_way(membership.task);
  if (holds()) schedule_->end_wait(membership.task, event);
}

void SeededScheduler::notify(hal::Event& event) {
  hal::free_running().notify(event);
  if (holds()) schedule_->notify(event);
}

SeededScheduler::Duration SeededScheduler::now() {
  if (!schedule_->released) return schedule_->now();
  return hal::free_running().now() - schedule_->clock_offset.load();
}

std::optional<TaskId> SeededScheduler::choose() {
  std::optional<TaskId> next = schedule_->choose();
  if (next) return next;
  on_hang_(
      fmt::format("the job hangs under seed {}: {}", schedule_->seed(), schedule_->describe()));
  schedule_->note_progress();
  next = schedule_->choose();
  if (!next) release({});
  return next;
}

void SeededScheduler::give_way(std::optional<TaskId> self) {
  const OwnCalls own;
  const int error = errno;
  while (!schedule_->released) {
    const std::optional<TaskId> next = choose();
    if (!next || next == self) break;
    if (*next < steppers_.size() && steppers_[*next] != nullptr) {
      steppers_[*next]->run();
      continue;
    }
    if (poll_for(*next)) continue;
    hand_to(*next);
    if (self) await_turn(*self);
    break;
  }
  errno = error;
}

int SeededScheduler::futex_operation(int operation) const {
  return is_shared() ? operation : operation | FUTEX_PRIVATE_FLAG;
}

void SeededScheduler::hand_to(TaskId id) {
  handed_on_.store(true, std::memory_order_release);
  schedule_->turn(id) = 1;
  syscall(SYS_futex, schedule_->turn_word(id), futex_operation(FUTEX_WAKE), 1);
}

void SeededScheduler::await_turn(TaskId id) {
  const OwnCalls own;
  while (schedule_->turn(id).exchange(0) == 0 && !schedule_->released) {
    syscall(SYS_futex, schedule_->turn_word(id), futex_operation(FUTEX_WAIT), 0, nullptr);
  }
  static_cast<void>(handed_on_.load(std::memory_order_acquire));
}

}  // namespace belfry::sim
