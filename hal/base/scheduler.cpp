#include "hal/base/scheduler.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <system_error>
#include <thread>
#include <utility>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/mapping.hpp"

namespace belfry::hal {

__thread Task detail::thread_task{};
__thread Task* detail::lane_task = nullptr;

namespace {

using namespace std::chrono_literals;

/// Keeps a spinning core from running ahead with loads, which it would have to undo once the word
/// changes.
void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

class Thread final : public TaskHandle {
 public:
  Thread(const std::string& name, const TaskLocals& locals, std::function<void()> body)
      : name_(name.substr(0, longest_name)), locals_(locals), body_(std::move(body)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const std::unique_ptr<pthread_attr_t, int (*)(pthread_attr_t*)> owner(&attributes,
                                                                          pthread_attr_destroy);
    // The C library keeps only a few stacks for later threads, and empties those.
    if (current_task().spares != nullptr) {
      std::size_t bytes = 0;
      pthread_attr_getstacksize(&attributes, &bytes);
      stack_ = Mapping::reuse_for_stacks(
          {.use = Spares::Use::thread_stack, .bytes = page_bytes() + bytes});
      pthread_attr_setstack(&attributes, stack_.data() + page_bytes(), bytes);
    }
    if (const int error = pthread_create(&thread_, &attributes, run, this); error != 0) {
      throw std::system_error(error, std::generic_category());
    }
  }

  ~Thread() override { pthread_join(thread_, nullptr); }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

 private:
  static constexpr std::size_t longest_name = 15;

  static void* run(void* thread) {
    Thread& self = *static_cast<Thread*>(thread);
    pthread_setname_np(pthread_self(), self.name_.c_str());
    static_cast<TaskLocals&>(current_task()) = self.locals_;
    const std::function<void()> body = std::move(self.body_);
    body();
    return nullptr;
  }

  std::string name_;
  TaskLocals locals_;
  std::function<void()> body_;
  Mapping stack_;
  pthread_t thread_{};
};

class FreeRunning final : public Scheduler {
 public:
  std::unique_ptr<TaskHandle> spawn(const std::string& name, const TaskLocals& locals,
                                    std::function<void()> body) override {
    const OwnCalls own;
    return std::make_unique<Thread>(name, locals, std::move(body));
  }

  // Spins for longer than an answer from another core takes, then offers the core, since PEs often
  // outnumber cores. A wait that has lasted milliseconds stops burning it.
  void pause(std::uint32_t attempt) override {
    constexpr std::uint32_t spins = 32;
    constexpr std::uint32_t yields = 20'000;
    if (attempt < spins) {
      relax_core();
      return;
    }
    const OwnCalls own;
    if (attempt < yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }

  // std::atomic::wait would not do: it has no time limit and its futexes are private to a process.
  void wait(Event& event, std::uint32_t seen, Duration limit) override {
    const timespec timeout{limit / 1s, (limit % 1s).count()};
    const OwnCalls own;
    ++event.sleepers;
    syscall(SYS_futex, &event.count, FUTEX_WAIT, seen, limit == forever ? nullptr : &timeout);
    --event.sleepers;
  }

  void notify(Event& event) override {
    ++event.count;
    if (event.sleepers != 0) syscall(SYS_futex, &event.count, FUTEX_WAKE, INT_MAX);
  }

  Duration now() override {
    const OwnCalls own;
    return std::chrono::steady_clock::now().time_since_epoch();
  }
};

class Stepper final : public TaskHandle {
 public:
  Stepper(Scheduler& owner, const std::string& name, Event& event,
          std::function<Scheduler::Duration()> step)
      : owner_(&owner), event_(&event) {
    task_ = owner.spawn(name, {.scheduler = &owner}, [this, run = std::move(step)] {
      for (std::uint32_t seen = event_->count; !stopping_; seen = event_->count) {
        if (const auto idle_for = run(); idle_for > 0s) owner_->wait(*event_, seen, idle_for);
      }
    });
  }

  ~Stepper() override {
    stopping_ = true;
    owner_->notify(*event_);
  }

  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

 private:
  Scheduler* owner_;
  Event* event_;
  std::atomic<bool> stopping_{false};
  std::unique_ptr<TaskHandle> task_;
};

constinit std::atomic<Scheduler*> process_scheduler{nullptr};

}  // namespace

std::unique_ptr<TaskHandle> Scheduler::attach(const std::string& name, Event& event,
                                              std::function<Duration()> step) {
  return std::make_unique<Stepper>(*this, name, event, std::move(step));
}

void Scheduler::pause_and_poll(std::uint32_t attempt, const Poll& poll) {
  for (std::optional next = attempt; next; next = poll()) pause(*next);
}

Scheduler& free_running() {
  // Never destroyed: tasks and exit handlers use it until the process is gone.
  static auto* const the_one = new FreeRunning;
  return *the_one;
}

Scheduler& scheduler() {
  Scheduler* found = current_task().scheduler;
  if (found == nullptr) found = process_scheduler.load(std::memory_order_acquire);
  return found != nullptr ? *found : free_running();
}

void set_process_scheduler(Scheduler& chosen) { process_scheduler = &chosen; }

void offer_host() {
  if (executor::may_be_preempted()) scheduler().offer();
}

// A PE that waits for long must leave the core to the threads that it waits for, such as a proxy.
// So it sleeps, for a small part of the time that it has waited. A task that serves others calls
// Scheduler::pause() instead, since its idle time says nothing about how urgent its next work is.
void pause_host(std::uint32_t attempt) {
  constexpr Scheduler::Duration yield_time = 5ms;
  constexpr Scheduler::Duration longest_sleep = 1ms;
  constexpr int sleeps_in_wait = 64;
  static constinit thread_local Scheduler::Duration since{};

  Scheduler& tasks = scheduler();
  if (attempt >= attempt_of_unknown_wait && &tasks == &free_running()) {
    const Scheduler::Duration now = tasks.now();
    if (attempt == attempt_of_unknown_wait) since = now;
    if (now - since >= yield_time) {
      const OwnCalls own;
      std::this_thread::sleep_for(std::min((now - since) / sleeps_in_wait, longest_sleep));
      return;
    }
  }
  tasks.pause(attempt);
}

}  // namespace belfry::hal
