// Ending a PE's process from any thread or lane, whatever its other threads are doing.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>

#include <belfry/hal/base/error.hpp>

#include "hal/base/scheduler.hpp"
#include "src/bootstrap/bootstrap.hpp"

namespace belfry::launch {

/// Calls `action` on a task of its own after `limit` by the system's clock, unless destroyed first.
class Timer {
 public:
  Timer(std::chrono::milliseconds limit, std::function<void()> action);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

 private:
  pid_t owner_;
  hal::Event cancelled_;
  std::unique_ptr<hal::TaskHandle> task_;
};

/// Ends `job` after `limit`. Null for a limit of 0.
std::unique_ptr<Timer> time_limit(Bootstrap& job, std::chrono::milliseconds limit);

/// An orderly exit, which has no cause, waits for a slow reader of its output. A failure does not.
void flush_if_orderly(std::string_view cause);

/// A PE that is ended because another failed may not get to flush, so no whole line is held back.
void buffer_stdout_by_line();

Error forked_copy_error(int rank);

/// Writes "belfry: `text`" to standard error in one piece, taking no lock. Skips an empty text.
void print_cause(std::string_view text);

/// Flushes stdio, calls `announce` and exits. Exit handlers do not run: they would wait for PEs and
/// kernels that will never finish. Only the first caller acts, and the others wait for the end.
[[noreturn]] void end_process(int status, const std::function<void()>& announce);

/// Tells a launcher that the job ends. It may be null.
using Abort = void (*)(int status);

/// How long a PE that is ending waits for the others' word, and then for its launcher's.
inline constexpr std::chrono::seconds patience{5};

void sleep_for(hal::Scheduler::Duration time);

/// Shows `cause`, and takes the launcher's other processes along.
[[noreturn]] void end_here(int status, std::string_view cause, Abort abort);

}  // namespace belfry::launch
