// Sleeps take virtual time. The system's clocks stay real, and reading one earns a warning. See
// interpose.hpp.
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <ctime>

#include "sim/seeded/interpose.hpp"

#pragma GCC diagnostic ignored "-Wignored-attributes"

BELFRY_HIDES(sched_yield)
BELFRY_HIDES(sleep)
BELFRY_HIDES(usleep)
BELFRY_HIDES(nanosleep)
BELFRY_HIDES(clock_gettime)
BELFRY_HIDES(gettimeofday)
BELFRY_HIDES(time)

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
  real_clock_gettime()(clock, &now);
  return std::chrono::ceil<std::chrono::milliseconds>(duration_of(deadline) - duration_of(now));
}

}  // namespace belfry::sim

using namespace belfry::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int sched_yield() noexcept {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return real_sched_yield()();
  // As a poll it would make a long loop that also does some work look like a hang.
  scheduler->pause(0);
  return 0;
}

// Some are weak, since a program may have its own, or a variable of that name.

[[gnu::weak]] unsigned sleep(unsigned seconds) {
  return sleep_virtually(std::chrono::seconds(seconds)) ? 0 : real_sleep()(seconds);
}

[[gnu::weak]] int usleep(useconds_t time) {
  return sleep_virtually(std::chrono::microseconds(time)) ? 0 : real_usleep()(time);
}

int nanosleep(const timespec* time, timespec* left) {
  const bool slept = SeededScheduler::of_this_thread() != nullptr && time != nullptr &&
                     sleep_virtually(duration_of(*time));
  return slept ? 0 : real_nanosleep()(time, left);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  note_clock();
  return real_clock_gettime()(clock, time);
}

[[gnu::weak]] int gettimeofday(timeval* time, void* zone) noexcept {
  note_clock();
  return real_gettimeofday()(time, zone);
}

[[gnu::weak]] std::time_t time(std::time_t* result) noexcept {
  note_clock();
  return real_time()(result);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
