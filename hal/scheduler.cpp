#include "hal/scheduler.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>
#include <thread>
#include <utility>

namespace belfry::hal {
namespace {

using namespace std::chrono_literals;

class Thread final : public TaskHandle {
 public:
  Thread(const std::string& name, const TaskLocals& locals, std::function<void()> body)
      : thread_([name, locals, run = std::move(body)] {
          constexpr std::size_t longest_name = 15;
          pthread_setname_np(pthread_self(), name.substr(0, longest_name).c_str());
          static_cast<TaskLocals&>(current_task()) = locals;
          run();
        }) {}

 private:
  std::jthread thread_;
};

class FreeRunning final : public Scheduler {
 public:
  std::unique_ptr<TaskHandle> spawn(const std::string& name, const TaskLocals& locals,
                                    std::function<void()> body) override {
    return std::make_unique<Thread>(name, locals, std::move(body));
  }

  // Spins for about as long as an answer from another core takes, then offers the core, since PEs
  // often outnumber cores. A wait that has lasted milliseconds stops burning it.
  void pause(std::uint32_t attempt) override {
    constexpr std::uint32_t spins = 64;
    constexpr std::uint32_t yields = 20'000;
    if (attempt < spins) return;
    if (attempt < yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }

  // std::atomic::wait would not do: it has no time limit and its futexes are private to a process.
  void wait(Event& event, std::uint32_t seen, Duration limit) override {
    const timespec timeout{limit / 1s, (limit % 1s).count()};
    ++event.sleepers;
    syscall(SYS_futex, &event.count, FUTEX_WAIT, seen, limit == forever ? nullptr : &timeout);
    --event.sleepers;
  }

  void notify(Event& event) override {
    ++event.count;
    if (event.sleepers != 0) syscall(SYS_futex, &event.count, FUTEX_WAKE, INT_MAX);
  }

  Duration now() override { return std::chrono::steady_clock::now().time_since_epoch(); }
};

}  // namespace

Scheduler& scheduler() {
  // Never destroyed: tasks and exit handlers use it until the process is gone.
  static auto* const free_running = new FreeRunning;
  Scheduler* inherited = current_task().scheduler;
  return inherited != nullptr ? *inherited : *free_running;
}

void pause_host(std::uint32_t attempt) { scheduler().pause(attempt); }

}  // namespace belfry::hal
