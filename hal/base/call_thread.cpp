#include "hal/base/call_thread.hpp"

#include <chrono>
#include <csignal>
#include <utility>

namespace belfry::hal {

CallThread::~CallThread() {
  if (!thread_) return;
  for (std::uint32_t attempt = 0; !is_idle(); ++attempt) free_running().pause(attempt);
  start(nullptr);
}

void CallThread::start(std::function<void()> call) {
  if (!thread_) {
    thread_ =
        free_running().spawn("belfry-calls", {.scheduler = &free_running()}, [this] { serve(); });
  }
  call_ = std::move(call);
  thrown_ = nullptr;
  free_running().notify(started_);
}

bool CallThread::await(Scheduler::Duration limit) {
  const Scheduler::Duration since = free_running().now();
  for (std::uint32_t attempt = 0; !is_idle(); ++attempt) {
    if (free_running().now() - since > limit) return false;
    free_running().pause(attempt);
  }
  if (thrown_) std::rethrow_exception(thrown_);
  return true;
}

void CallThread::serve() {
  // The program's signals are for the program's threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

  // Calls come in bursts, and waking takes longer than most calls do.
  constexpr std::chrono::microseconds stays_awake{200};
  for (;; ++returned_) {
    const Scheduler::Duration since = free_running().now();
    for (std::uint32_t attempt = 0; is_idle(); ++attempt) {
      if (free_running().now() - since < stays_awake) {
        free_running().pause(attempt);
      } else {
        free_running().wait(started_, returned_, Scheduler::forever);
      }
    }
    if (!call_) return;
    try {
      call_();
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }
}

}  // namespace belfry::hal
