#include "sim/seeded/scheduler.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <new>
#include <utility>

#include <belfry/hal/error.hpp>

namespace belfry::sim {
namespace {

using hal::OwnCalls;

struct Seat {
  SeededScheduler* scheduler = nullptr;
  TaskId task = 0;
};

constinit thread_local Seat seat;

/// A search of many seeds would otherwise say the same for each.
void warn_unrepeatable(std::string_view reason) {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  fmt::print(stderr, "belfry: warning: the seed does not fix this run, because {}\n", reason);
}

template <class T>
T& at_task(std::vector<T>& table, TaskId id) {
  if (id >= table.size()) table.resize(id + 1);
  return table[id];
}

}  // namespace

class SeededScheduler::Thread final : public hal::TaskHandle {
 public:
  Thread(SeededScheduler& owner, TaskId id, const std::string& name, hal::TaskLocals locals,
         std::function<void()> body)
      : owner_(&owner) {
    locals.scheduler = &owner;
    thread_ = hal::free_running().spawn(name, locals, [this, id, run = std::move(body)] {
      owner_->enter(id);
      run();
      owner_->notify(ended_);
      owner_->exit();
    });
  }

  ~Thread() override {
    while (ended_.count == 0) owner_->wait(ended_, 0, forever);
  }

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

 private:
  SeededScheduler* owner_;
  hal::Event ended_;
  std::unique_ptr<hal::TaskHandle> thread_;
};

/// Its own thread runs it only when another process hands it the baton, or after a release. So it
/// has none until one of those can happen.
class SeededScheduler::Stepper final : public hal::TaskHandle {
 public:
  Stepper(SeededScheduler& owner, const std::string& name, hal::Event& event,
          std::function<Duration()> step)
      : owner_(&owner), id_(owner.add(name)), name_(name), event_(&event), step_(std::move(step)) {
    at_task(owner.steppers_, id_) = this;
    const OwnCalls own;
    const std::scoped_lock lock(owner.threadless_mutex_);
    if (owner.is_shared() || owner.schedule_->released) {
      start_thread();
    } else {
      owner.threadless_.push_back(this);
    }
  }

  ~Stepper() override {
    const bool holds = owner_->holds();
    if (holds) owner_->steppers_[id_] = nullptr;
    {
      const OwnCalls own;
      const std::scoped_lock lock(owner_->threadless_mutex_);
      std::erase(owner_->threadless_, this);
    }
    stopping_ = true;
    owner_->notify(*event_);
    if (holds && !thread_) owner_->schedule_->remove(id_);
    thread_.reset();
  }

  void start_thread() {
    thread_.emplace(*owner_, id_, name_, hal::TaskLocals{}, [this] { serve(); });
  }

  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  /// Takes the task's turn.
  void run() {
    Schedule& schedule = owner_->schedule();
    schedule.end_wait(id_, *event_);
    const std::uint32_t seen = event_->count;
    const Duration idle_for = step();
    if (idle_for > Duration{} && event_->count == seen) {
      schedule.wait(id_, *event_, idle_for);
    } else {
      schedule.note_progress();
    }
  }

 private:
  Duration step() {
    const OwnCalls own;
    const std::scoped_lock lock(stepping_);  // A release may come in mid-step.
    return step_();
  }

  void serve() {
    while (!stopping_ && owner_->holds()) {
      run();
      owner_->give_way(id_);
    }
    for (std::uint32_t seen = event_->count; !stopping_; seen = event_->count) {
      if (const Duration idle_for = step(); idle_for > Duration{}) {
        owner_->wait(*event_, seen, idle_for);
      }
    }
  }

  SeededScheduler* owner_;
  TaskId id_;
  std::string name_;
  hal::Event* event_;
  std::function<Duration()> step_;
  std::mutex stepping_;
  std::atomic<bool> stopping_{false};
  std::optional<Thread> thread_;
};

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
      on_hang_(std::move(on_hang)) {}

std::span<std::byte> SeededScheduler::spare() const {
  return std::span(memory_.data(), memory_.size()).subspan(schedule_bytes);
}

SeededScheduler* SeededScheduler::of_this_thread() {
  SeededScheduler* found = seat.scheduler;
  return found == nullptr || OwnCalls::active() || found->schedule_->released ? nullptr : found;
}

void SeededScheduler::desert() {
  seat = {};
  hal::current_task().scheduler = &hal::free_running();
}

void SeededScheduler::enter(TaskId id) {
  seat = {this, id};
  hal::current_task().scheduler = this;
  if (cores_) {
    const OwnCalls own;
    const std::scoped_lock lock(confined_mutex_);
    confined_.push_back(pthread_self());
  }
  if (schedule_->released) free_confined();
  await_turn(id);
}

void SeededScheduler::keep_to_one_core() {
  cpu_set_t all;
  const int core = sched_getcpu();
  if (core < 0 || sched_getaffinity(0, sizeof all, &all) != 0) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  const OwnCalls own;
  const std::scoped_lock lock(confined_mutex_);
  if (sched_setaffinity(0, sizeof one, &one) != 0) return;
  cores_ = all;
  confined_.push_back(pthread_self());
}

void SeededScheduler::free_confined() {
  const OwnCalls own;
  const std::scoped_lock lock(confined_mutex_);
  if (!cores_) return;
  for (const pthread_t thread : std::exchange(confined_, {})) {
    pthread_setaffinity_np(thread, sizeof *cores_, &*cores_);
  }
}

void SeededScheduler::watch_this_task() {
  const OwnCalls own;
  const std::scoped_lock lock(watched_mutex_);
  at_task(watched_, seat.task) = Watched{pthread_self(), gettid()};
}

void SeededScheduler::with_watched(TaskId id, const std::function<void(const Watched&)>& use) {
  const std::scoped_lock lock(watched_mutex_);
  if (id < watched_.size() && watched_[id]) use(*watched_[id]);
}

void SeededScheduler::exit() {
  if (seat.scheduler != this) return;
  {
    const OwnCalls own;
    const std::scoped_lock lock(watched_mutex_, confined_mutex_);
    at_task(watched_, seat.task).reset();
    std::erase(confined_, pthread_self());
  }
  if (holds()) {
    schedule_->remove(seat.task);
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
  free_confined();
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
  if (seat.scheduler == this) return true;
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
  if (!OwnCalls::active() && holds() && schedule_->takes_offer()) give_way(seat.task);
}

void SeededScheduler::pause(std::uint32_t attempt) {
  if (!holds()) {
    hal::free_running().pause(attempt);
    return;
  }
  // A wait's first attempt follows whatever work led up to it.
  if (attempt == 0) {
    schedule_->note_progress();
  } else {
    schedule_->poll(seat.task, attempt);
  }
  give_way(seat.task);
}

void SeededScheduler::wait(hal::Event& event, std::uint32_t seen, Duration limit) {
  if (!holds()) {
    hal::free_running().wait(event, seen, limit);
    return;
  }
  if (event.count != seen) return;
  schedule_->wait(seat.task, event, limit);
  give_way(seat.task);
  if (holds()) schedule_->end_wait(seat.task, event);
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
  schedule_->baton(id) = 1;
  syscall(SYS_futex, schedule_->baton_word(id), futex_operation(FUTEX_WAKE), 1);
}

void SeededScheduler::await_turn(TaskId id) {
  const OwnCalls own;
  while (schedule_->baton(id).exchange(0) == 0 && !schedule_->released) {
    syscall(SYS_futex, schedule_->baton_word(id), futex_operation(FUTEX_WAIT), 0, nullptr);
  }
}

}  // namespace belfry::sim
