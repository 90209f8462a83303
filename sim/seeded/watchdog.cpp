#include "sim/seeded/watchdog.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <string>
#include <utility>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/thread_state.hpp"

namespace belfry::sim {
namespace {

using namespace std::chrono_literals;
using Duration = hal::Scheduler::Duration;

constexpr auto longest_block = 2s;
constexpr auto longest_turn = 10s;
/// Debuggers pass it on without stopping.
constexpr int probe_signal = SIGURG;

Duration processor_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/// What the probes have seen of one thread since it last gave way by itself.
struct Samples {
  std::array<std::uint32_t, 32> states;
  std::size_t count;
  std::uint32_t polls;
  std::uint64_t turn;
  Duration time;
};

constinit thread_local Samples samples{};

// A thread that keeps coming back to one state is only reading memory. It makes no difference where
// in such a loop it gives way, so doing so at the whim of a signal leaves the run repeatable.
void probe(int /*signal*/, siginfo_t* /*info*/, void* context) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr || !hal::executor::may_be_preempted()) return;
  const hal::OwnCalls own;
  const int error = errno;
  // Two signals may find it in one state just because it has not run in between.
  constexpr auto least_run = 50us;
  if (processor_time(CLOCK_THREAD_CPUTIME_ID) - samples.time >= least_run) {
    if (samples.turn != scheduler->schedule().turns) samples = {};
    const std::uint64_t hash = hal::hash_interrupted_state(context);
    const auto state = static_cast<std::uint32_t>(hash ^ hash >> 32U);
    if (std::ranges::count(samples.states, state) >= 2) {
      scheduler->pause(++samples.polls);
    } else {
      samples.states.at(samples.count++ % samples.states.size()) = state;
    }
    samples.turn = scheduler->schedule().turns;
    samples.time = processor_time(CLOCK_THREAD_CPUTIME_ID);
  }
  errno = error;
}

/// False if the program has its own use for the signal.
bool install_probe() {
  struct sigaction action{};
  sigaction(probe_signal, nullptr, &action);
  if (action.sa_sigaction == probe) return true;
  if (action.sa_handler != SIG_DFL) return false;
  action.sa_sigaction = probe;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  return sigaction(probe_signal, &action, nullptr) == 0;
}

std::string read_line(pid_t thread, const char* file) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/{}", thread, file)), line);
  return line;
}

/// As ps shows it.
char state_of(pid_t thread) {
  const std::string line = read_line(thread, "stat");
  const std::size_t name_end = line.rfind(") ");
  return name_end != std::string::npos ? line.at(name_end + 2) : 'Z';
}

/// Then it waits for the user or a pager, not for another task.
bool is_in_standard_io(pid_t thread) {
  const std::string call = read_line(thread, "syscall");
  const auto is = [&](int number, int descriptor) {
    return call.starts_with(fmt::format("{} {:#x} ", number, descriptor));
  };
  return is(SYS_read, STDIN_FILENO) || is(SYS_write, STDOUT_FILENO) || is(SYS_write, STDERR_FILENO);
}

}  // namespace

void Watchdog::run(hal::Event& stopped) {
  const hal::OwnCalls own;
  Schedule& schedule = scheduler_->schedule();
  constexpr auto brisk = 200us;
  constexpr int brisk_looks = 64;
  // Every process has one, and any of them will do for a holder that has died.
  const Duration leisurely = 2ms * schedule.processes();
  std::uint64_t last_turn = 0;
  std::uint64_t examined_turn = 0;
  for (int hurry = 0; stopped.count == 0 && !schedule.released;) {
    hal::free_running().wait(stopped, 0, hurry-- > 0 ? brisk : leisurely);
    hurry = std::max(hurry, 0);
    const TaskId holder = schedule.holder;
    const std::uint64_t turn = schedule.turns;
    if (std::exchange(last_turn, turn) != turn || holder == Schedule::most_tasks) continue;
    if (schedule.process_of(holder) != scheduler_->process()) {
      look_at_process(holder);
      continue;
    }
    scheduler_->watched().visit(holder, [&](const WatchedThreads::Watched& thread) {
      const bool new_turn = std::exchange(examined_turn, turn) != turn;
      if (look_at_thread(thread, new_turn) && new_turn) hurry = brisk_looks;
    });
  }
}

void Watchdog::look_at_process(TaskId holder) {
  Schedule& schedule = scheduler_->schedule();
  const Schedule::Process& process = schedule.process(schedule.process_of(holder));
  const pid_t id = __atomic_load_n(&process.id, __ATOMIC_ACQUIRE);
  if (id == 0 || kill(id, 0) == 0 || errno != ESRCH) return;
  // The launcher ends a job that has lost a PE. Until then the others stay where they were.
  if (!process.in_job) scheduler_->succeed(holder);
}

bool Watchdog::look_at_thread(const WatchedThreads::Watched& thread, bool new_turn) {
  clockid_t clock{};
  if (pthread_getcpuclockid(thread.thread, &clock) != 0) clock = CLOCK_MONOTONIC;
  const Duration now = hal::free_running().now();
  const char state = state_of(thread.id);
  const bool blocked = state == 'Z' || (state == 'S' && !is_in_standard_io(thread.id));
  if (new_turn) processor_time_at_turn_ = processor_time(clock);
  if (new_turn || !blocked) blocked_since_ = now;

  if (now - blocked_since_ > longest_block) {
    scheduler_->release(
        fmt::format("a thread has been blocked in the system for {} s, perhaps waiting for another",
                    longest_block.count()));
  } else if (processor_time(clock) - processor_time_at_turn_ > longest_turn) {
    scheduler_->release(fmt::format(
        "a thread has run for {} s and let no other run; call sched_yield() in its loop",
        longest_turn.count()));
  } else if (state == 'R' && install_probe()) {
    pthread_kill(thread.thread, probe_signal);
  }
  return state == 'R';
}

}  // namespace belfry::sim
