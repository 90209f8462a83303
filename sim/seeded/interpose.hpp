// The program's threads are tasks too, so they must not block in the system: the one that would
// wake them could not run. The files that include this define the C library's blocking functions
// afresh. Each goes straight on to the real one unless its caller is a task of a seeded run.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

#include "sim/seeded/scheduler.hpp"

/// Declares `real_NAME()`, which gives the definition that ours hides. A sanitizer that is linked
/// statically has one of its own, which must not be skipped.
///
/// It is looked up as the program loads. Later, dlsym() would discard the program's dlerror(), and
/// the caller could be a signal handler, or the checker's free() inside another dlsym().
#define BELFRY_HIDES(name)                                                \
  extern "C" [[gnu::weak]] void __interceptor_##name();                   \
  static auto real_##name() {                                             \
    static constinit std::atomic<void*> found{nullptr};                   \
    return reinterpret_cast<decltype(&name)>(                             \
        ::belfry::sim::find_hidden(found, #name, &__interceptor_##name)); \
  }                                                                       \
  [[gnu::constructor(101)]] static void find_##name() { real_##name(); }

namespace belfry::sim {

inline void* find_hidden(std::atomic<void*>& found, const char* name, void (*interceptor)()) {
  void* function = found.load(std::memory_order_relaxed);
  if (function != nullptr) return function;
  function = interceptor != nullptr ? reinterpret_cast<void*>(interceptor) : dlsym(RTLD_NEXT, name);
  found.store(function, std::memory_order_relaxed);
  return function;
}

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
