// The program's threads are tasks too, so they must not block in the system: the one that would
// wake them could not run. Once divert_libc() has been called, the C library's blocking functions
// come to `seeded_libc`. Each goes straight on to the real one unless its caller is a seeded task.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "sim/seeded/libc_calls.hpp"
#include "sim/seeded/scheduler.hpp"

namespace belfry::sim {

/// Lasts as long as the process. Throws Error if the process has no libc_shim.cpp in force.
void divert_libc();

/// The C library's own definitions. divert_libc() fills it in.
extern LibcCalls real_libc;
/// Set by seeded_libc::sched_yield(), which divert_libc() uses as a probe.
extern constinit thread_local bool yield_was_diverted;

namespace seeded_libc {
#define BELFRY_DECLARE_CALL(Result, name, parameters, arguments) Result name parameters;
BELFRY_LIBC_CALLS(BELFRY_DECLARE_CALL)
#undef BELFRY_DECLARE_CALL
long syscall(long number, ...) noexcept;
}  // namespace seeded_libc

using Patience = std::optional<hal::Scheduler::Duration>;

inline hal::Scheduler::Duration duration_of(const timespec& time) {
  constexpr std::time_t century = std::time_t{100} * 365 * 24 * 3600;
  return std::chrono::seconds(std::min(time.tv_sec, century)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

/// The virtual time that stands for a deadline on one of the system's clocks.
hal::Scheduler::Duration time_until(clockid_t clock, const timespec& deadline);

/// Gives false if `patience` ran out first.
template <class Predicate>
bool poll_until(SeededScheduler& scheduler, Predicate ready, Patience patience = {}) {
  using namespace std::chrono_literals;
  const auto start = scheduler.now();
  for (std::uint32_t attempt = 0; !ready(); attempt = std::max(attempt, attempt + 1)) {
    if (!patience) {
      scheduler.pause(attempt);
      continue;
    }
    // It sleeps, because a poll that must end some time is no hang.
    const auto waited = scheduler.now() - start;
    if (waited >= *patience) return false;
    hal::Event never;
    scheduler.wait(never, 0, std::min(*patience - waited, waited / 4 + 10us));
  }
  return true;
}

}  // namespace belfry::sim
