#include "sim/seeded/leak_check.hpp"

#include <unistd.h>

#include "hal/base/scheduler.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_do_leak_check();

namespace belfry::sim {

void check_leaks_keeping_turn() {
  const hal::OwnCalls own;
  if (__lsan_do_leak_check != nullptr) __lsan_do_leak_check();
}

void check_leaks_when_main_exits() {
  struct AtExit {
    ~AtExit() { check_leaks_keeping_turn(); }
  };
  if (gettid() == getpid()) {
    thread_local const AtExit at_exit;
  }
}

}  // namespace belfry::sim
