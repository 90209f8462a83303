// Sleeps take virtual time. The system's clocks stay real, and reading one earns a warning. See
// interpose.hpp.
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <ctime>

#include "sim/seeded/interpose.hpp"

namespace belfry::sim {
namespace {

/// False if the caller is no task.
bool sleep_virtually(hal::Scheduler::Duration time) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return false;
  hal::Event never;
  const auto due = scheduler->now() + time;
  do {
    scheduler->wait(never, 0, std::max(due - scheduler->now(), {}));
  } while (scheduler->now() < due);
  pthread_testcancel();
  return true;
}

void note_clock() {
  if (SeededScheduler* scheduler = SeededScheduler::of_this_thread()) {
    scheduler->note_system_clock();
  }
}

}  // namespace

// The deadline was worked out a moment ago, and that moment must not show.
hal::Scheduler::Duration time_until(clockid_t clock, const timespec& deadline) {
  timespec now{};
  real_libc.clock_gettime(clock, &now);
  return std::chrono::ceil<std::chrono::milliseconds>(duration_of(deadline) - duration_of(now));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace seeded_libc {

int sched_yield() noexcept {
  yield_was_diverted = true;
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return real_libc.sched_yield();
  // As a poll it would make a long loop that also does some work look like a hang.
  scheduler->pause(0);
  return 0;
}

unsigned sleep(unsigned seconds) {
  return sleep_virtually(std::chrono::seconds(seconds)) ? 0 : real_libc.sleep(seconds);
}

int usleep(useconds_t time) {
  return sleep_virtually(std::chrono::microseconds(time)) ? 0 : real_libc.usleep(time);
}

int nanosleep(const timespec* time, timespec* left) {
  const bool slept = SeededScheduler::of_this_thread() != nullptr && time != nullptr &&
                     sleep_virtually(duration_of(*time));
  return slept ? 0 : real_libc.nanosleep(time, left);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  note_clock();
  return real_libc.clock_gettime(clock, time);
}

int gettimeofday(timeval* time, void* zone) noexcept {
  note_clock();
  return real_libc.gettimeofday(time, zone);
}

std::time_t time(std::time_t* result) noexcept {
  note_clock();
  return real_libc.time(result);
}

}  // namespace seeded_libc
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}  // namespace belfry::sim
