// Ending a PE's process from any thread or lane, whatever its other threads are doing.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>

#include "hal/scheduler.hpp"

namespace belfry::launch {

/// Calls `action` on a task of its own after `limit`, unless destroyed first.
class Alarm {
 public:
  Alarm(std::chrono::milliseconds limit, std::function<void()> action);
  ~Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

 private:
  pid_t owner_;
  hal::Event cancelled_;
  std::unique_ptr<hal::TaskHandle> task_;
};

/// Writes "belfry: `text`" to standard error in one piece, taking no lock. Skips an empty text.
void print_cause(std::string_view text);

/// Flushes stdio, calls `announce` and exits. Exit handlers do not run: they would wait for PEs and
/// kernels that will never finish. Only the first caller acts, and the others wait for the end.
[[noreturn]] void end_process(int status, const std::function<void()>& announce);

}  // namespace belfry::launch
