// Starting and joining threads, conditions and barriers. See interpose.hpp.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>

#include "sim/seeded/interpose.hpp"

namespace belfry::sim {
namespace {

void release(const void* object) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.release(object); });
}

void acquire(const void* object) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.acquire(object); });
}

struct ProgramThread {
  std::shared_ptr<SeededScheduler> scheduler;  ///< Null once the schedule has been given up.
  TaskId task;
  void* (*routine)(void*);
  void* argument;
  hal::CheckerHooks* checker = hal::current_task().checker;
  hal::Event ended{};
};

struct Sleeper {
  const pthread_cond_t* condition;
  SeededScheduler* scheduler;
  hal::Event woken{};
};

struct Barrier {
  std::shared_ptr<SeededScheduler> scheduler;
  unsigned count;
  unsigned arrived = 0;
  hal::Event opened{};
  /// For the checker. A thread may come again before another has left.
  std::array<char, 2> turns{};
};

struct Objects {
  std::map<pthread_t, std::shared_ptr<ProgramThread>> threads;
  std::vector<Sleeper*> sleepers;
  std::map<const pthread_barrier_t*, std::shared_ptr<Barrier>> barriers;
};

/// Null until a task makes one, so that other programs pay only for a load.
constinit std::atomic<Objects*> objects{nullptr};
constinit std::mutex objects_mutex;

template <class Use>
void with_objects(bool make, Use use) {
  if (!make && objects.load(std::memory_order_acquire) == nullptr) return;
  const hal::OwnCalls own;
  const std::scoped_lock lock(objects_mutex);
  if (objects == nullptr) objects = new Objects;
  use(*objects.load());
}

/// Ends the task after its thread's other thread_local objects, however the thread ends.
struct Farewell {
  std::shared_ptr<ProgramThread> thread;

  ~Farewell() {
    release(&thread->ended);
    if (hal::CheckerHooks* checker = std::exchange(hal::current_task().checker, nullptr))
      checker->end_thread();
    if (!thread->scheduler) return;
    thread->scheduler->notify(thread->ended);
    thread->scheduler->exit();
  }
};

void* run_thread(void* start) {
  thread_local const Farewell farewell{*std::unique_ptr<std::shared_ptr<ProgramThread>>(
      static_cast<std::shared_ptr<ProgramThread>*>(start))};
  const ProgramThread& thread = *farewell.thread;
  if (thread.scheduler) {
    thread.scheduler->enter(thread.task);
    thread.scheduler->watch_this_task();
  }
  hal::current_task().checker = thread.checker;
  acquire(&thread);
  return thread.routine(thread.argument);
}

/// Why a thread that starts in `routine` cannot be scheduled. Empty if it can.
std::string_view why_foreign(void* (*routine)(void*)) {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(routine), &info) == 0 || info.dli_fname == nullptr) return {};
  std::string_view library = info.dli_fname;
  library.remove_prefix(library.rfind('/') + 1);
  const auto is = [&](auto... names) { return (library.starts_with(names) || ...); };
  if (is("libgomp", "libomp", "libiomp")) return "the program starts OpenMP threads";
  if (is("libcuda", "libhsa-runtime", "libamdhip")) return real_gpu_reason;
  return {};
}

int create(SeededScheduler* scheduler, pthread_t* id, const pthread_attr_t* attributes,
           void* (*routine)(void*), void* argument) {
  const std::optional<TaskId> task = scheduler != nullptr ? scheduler->add_thread() : TaskId{};
  if (!task) return EAGAIN;
  const auto thread = std::make_shared<ProgramThread>(
      scheduler != nullptr ? scheduler->shared_from_this() : nullptr, *task, routine, argument);
  auto start = std::make_unique<std::shared_ptr<ProgramThread>>(thread);
  release(thread.get());
  int error = 0;
  {
    const hal::OwnCalls own;
    error = real_libc.pthread_create(id, attributes, run_thread, start.get());
  }
  if (error != 0) {
    if (scheduler != nullptr) scheduler->cancel_thread(*task);
    return error;
  }
  std::ignore = start.release();
  with_objects(true, [&](Objects& all) { all.threads[*id] = thread; });
  if (scheduler != nullptr) scheduler->offer();
  return 0;
}

int sleep_on(SeededScheduler& scheduler, pthread_cond_t* condition, pthread_mutex_t* mutex,
             Patience patience) {
  pthread_testcancel();
  Sleeper sleeper{condition, &scheduler};
  with_objects(true, [&](Objects& all) { all.sleepers.push_back(&sleeper); });
  release(mutex);
  const int error = pthread_mutex_unlock(mutex);
  const auto due = patience ? scheduler.now() + *patience : hal::Scheduler::forever;
  while (error == 0 && sleeper.woken.count == 0 && scheduler.now() < due) {
    scheduler.wait(sleeper.woken, 0, patience ? due - scheduler.now() : due);
  }
  with_objects(true, [&](Objects& all) { std::erase(all.sleepers, &sleeper); });
  if (error != 0) return error;
  const int relocked = pthread_mutex_lock(mutex);
  acquire(mutex);
  pthread_testcancel();
  return relocked != 0 || sleeper.woken.count != 0 ? relocked : ETIMEDOUT;
}

/// The checker goes on where the schedule has been given up.
bool is_checked_program() {
  const hal::Task& task = hal::current_task();
  return task.checker != nullptr && task.calls == 0 && !hal::OwnCalls::active();
}

/// For a wait in the C library, which gives up `object` meanwhile.
template <class Wait>
int wait_unscheduled(const void* object, Wait wait) {
  if (!is_checked_program()) return wait();
  release(object);
  const int result = wait();
  acquire(object);
  return result;
}

void wake(const pthread_cond_t* condition, bool everybody) {
  with_objects(false, [&](Objects& all) {
    for (Sleeper* sleeper : all.sleepers) {
      if (sleeper->condition != condition || sleeper->woken.count != 0) continue;
      sleeper->scheduler->notify(sleeper->woken);
      if (!everybody) return;
    }
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace seeded_libc {

int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  if (SeededScheduler* scheduler = SeededScheduler::of_this_thread()) {
    const std::string_view reason = why_foreign(routine);
    if (reason.empty()) return create(scheduler, id, attributes, routine, argument);
    scheduler->release(reason);
  } else if (is_checked_program() && why_foreign(routine).empty()) {
    return create(nullptr, id, attributes, routine, argument);
  }
  return real_libc.pthread_create(id, attributes, routine, argument);
}

int pthread_join(pthread_t id, void** result) {
  std::shared_ptr<ProgramThread> thread;
  with_objects(false, [&](Objects& all) {
    if (auto entry = all.threads.extract(id)) thread = std::move(entry.mapped());
  });
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  while (thread && scheduler != nullptr && scheduler == thread->scheduler.get() &&
         thread->ended.count == 0) {
    scheduler->wait(thread->ended, 0, hal::Scheduler::forever);
  }
  const int error = real_libc.pthread_join(id, result);
  if (thread) acquire(&thread->ended);
  return error;
}

// A condition may wake its waiters for no reason, and each then sees whether it was the one.
int pthread_cancel(pthread_t id) {
  const int error = real_libc.pthread_cancel(id);
  with_objects(false, [](Objects& all) {
    for (Sleeper* sleeper : all.sleepers) sleeper->scheduler->notify(sleeper->woken);
  });
  return error;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr)
    return wait_unscheduled(mutex, [&] { return real_libc.pthread_cond_wait(condition, mutex); });
  return sleep_on(*scheduler, condition, mutex, {});
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) {
    return wait_unscheduled(
        mutex, [&] { return real_libc.pthread_cond_clockwait(condition, mutex, clock, deadline); });
  }
  return sleep_on(*scheduler, condition, mutex, time_until(clock, *deadline));
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* deadline) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) {
    return wait_unscheduled(
        mutex, [&] { return real_libc.pthread_cond_timedwait(condition, mutex, deadline); });
  }
  // A condition does not tell its clock, but no machine has been up for thirty years.
  constexpr std::time_t since_1970 = 1'000'000'000;
  const clockid_t clock = deadline->tv_sec > since_1970 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  return sleep_on(*scheduler, condition, mutex, time_until(clock, *deadline));
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  wake(condition, /*everybody=*/false);
  return real_libc.pthread_cond_signal(condition);
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  wake(condition, /*everybody=*/true);
  return real_libc.pthread_cond_broadcast(condition);
}

int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                         unsigned count) noexcept {
  const int error = real_libc.pthread_barrier_init(barrier, attributes, count);
  int sharing = PTHREAD_PROCESS_PRIVATE;
  if (attributes != nullptr) pthread_barrierattr_getpshared(attributes, &sharing);
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  const bool ours = scheduler != nullptr && error == 0 && sharing == PTHREAD_PROCESS_PRIVATE;
  with_objects(ours, [&](Objects& all) {
    all.barriers.erase(barrier);
    if (ours)
      all.barriers[barrier] = std::make_shared<Barrier>(scheduler->shared_from_this(), count);
  });
  return error;
}

int pthread_barrier_destroy(pthread_barrier_t* barrier) noexcept {
  with_objects(false, [&](Objects& all) { all.barriers.erase(barrier); });
  return real_libc.pthread_barrier_destroy(barrier);
}

// A barrier that a task made stays ours after a release, since some may be waiting in it already.
int pthread_barrier_wait(pthread_barrier_t* address) noexcept {
  std::shared_ptr<Barrier> barrier;
  std::uint32_t round = 0;
  bool last = false;
  with_objects(false, [&](Objects& all) {
    const auto found = all.barriers.find(address);
    if (found == all.barriers.end()) return;
    barrier = found->second;
    round = barrier->opened.count;
    release(&barrier->turns.at(round % 2));
    last = ++barrier->arrived == barrier->count;
    if (!last) return;
    barrier->arrived = 0;
    barrier->scheduler->notify(barrier->opened);
  });
  if (!barrier)
    return wait_unscheduled(address, [&] { return real_libc.pthread_barrier_wait(address); });
  while (barrier->opened.count == round) {
    barrier->scheduler->wait(barrier->opened, round, hal::Scheduler::forever);
  }
  acquire(&barrier->turns.at(round % 2));
  return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

}  // namespace seeded_libc
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}  // namespace belfry::sim
