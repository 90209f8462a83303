#include "src/bootstrap/ending.hpp"

#include <fmt/core.h>
#include <stdio_ext.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <optional>
#include <system_error>
#include <tuple>
#include <utility>

#include "hal/base/text.hpp"
#include "src/bootstrap/inheritance.hpp"
#include "src/bootstrap/lane_report.hpp"
#include "src/bootstrap/protocol.hpp"

namespace belfry::launch {
namespace {

/// A flush waits for each stream's lock, which a thread blocked in a read holds for ever.
constexpr std::chrono::seconds flush_limit{1};

void stop_unless_first(std::atomic_flag& taken) {
  if (!taken.test_and_set()) return;
  for (;;) pause();
}

}  // namespace

Timer::Timer(std::chrono::milliseconds limit, std::function<void()> action) : owner_(getpid()) {
  hal::Scheduler& scheduler = hal::free_running();
  const hal::Scheduler::Duration due = scheduler.now() + limit;
  task_ = scheduler.spawn("belfry-alarm", {.scheduler = &scheduler},
                          [this, &scheduler, due, ring = std::move(action)] {
                            while (cancelled_.count == 0) {
                              const auto left = due - scheduler.now();
                              if (left.count() <= 0) {
                                ring();
                                return;
                              }
                              scheduler.wait(cancelled_, 0, left);
                            }
                          });
}

Timer::~Timer() {
  if (getpid() == owner_) {
    hal::free_running().notify(cancelled_);
  } else {
    // A forked copy has no such task to wait for.
    std::ignore = task_.release();
  }
}

std::unique_ptr<Timer> time_limit(Bootstrap& job, std::chrono::milliseconds limit) {
  if (limit.count() == 0) return nullptr;
  return std::make_unique<Timer>(limit, [&job, limit] {
    print_own_lanes(job.placement().rank);
    job.end_job(timeout_status, fmt::format("timed out after {}: PE {} is still running",
                                            text::show_duration(limit), job.placement().rank));
  });
}

void flush_if_orderly(std::string_view cause) {
  if (cause.empty()) std::fflush(stdout);
}

// glibc changes mode cleanly after output only if it is also given a buffer.
void buffer_stdout_by_line() {
  const bool unbuffered = __fbufsize(stdout) == 1;
  if (unbuffered || __flbf(stdout) != 0) return;
  static std::array<char, BUFSIZ> buffer;
  std::fflush(stdout);
  std::setvbuf(stdout, buffer.data(), _IOLBF, buffer.size());
}

Error forked_copy_error(int rank) {
  return Error{fmt::format(
      "a child forked by PE {} cannot take part in its job; end the child with _exit or exec",
      rank)};
}

void print_cause(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.empty()) return;
  const auto part = [](std::string_view piece) {
    return iovec{const_cast<char*>(piece.data()), piece.size()};
  };
  const std::array parts{part("belfry: "), part(text), part("\n")};
  std::ignore = TEMP_FAILURE_RETRY(writev(STDERR_FILENO, parts.data(), parts.size()));
}

void end_process(int status, const std::function<void()>& announce) {
  // A lane that was pre-empted from here on would leave the later callers waiting for ever.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  static std::atomic_flag ending;
  stop_unless_first(ending);

  const auto finish = [&] {
    static std::atomic_flag finishing;
    stop_unless_first(finishing);
    announce();
    _exit(status);
  };
  std::optional<Timer> stuck;
  try {
    stuck.emplace(flush_limit, finish);
  } catch (const std::system_error&) {
    // Running out of threads may be the very cause, and it must still be reported.
    finish();
  }
  std::fflush(stdout);
  std::cout.flush();
  std::fflush(nullptr);
  finish();
  __builtin_unreachable();
}

void sleep_for(hal::Scheduler::Duration time) {
  hal::Event never;
  const auto due = hal::scheduler().now() + time;
  for (auto left = time; left.count() > 0; left = due - hal::scheduler().now()) {
    hal::scheduler().wait(never, 0, left);
  }
}

void end_here(int status, std::string_view cause, Abort abort) {
  end_process(status, [&] {
    print_cause(cause);
    if (const std::optional<int> control = belfry_run_socket()) send_end(*control, status, {});
    if (abort == nullptr) return;
    const Timer stuck(patience, [status] { _exit(status); });
    abort(status);
  });
}

}  // namespace belfry::launch
