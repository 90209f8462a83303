#include <cstdio>
#include <cstdlib>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/error_channel.hpp>
#include <belfry/hal/gpu/executor.hpp>

namespace belfry::hal {

void abandon_on_host() {
  if (executor::in_kernel()) {
    current_task().checker = nullptr;  // The job has ended already, so this is no trap.
    executor::abort_kernel();
  }
  throw JobFailed{};
}

void die_on_host(const char* text) {
  tell_checker([&](CheckerHooks& checker) { checker.refuse(text); });
  static_cast<void>(std::fprintf(stderr, "belfry: %s\n", text));
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace belfry::hal
