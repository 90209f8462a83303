#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>

#include "hal/base/scheduler.hpp"

namespace belfry::hal {

/// Makes calls that may block, one at a time, for one caller who must be able to give up waiting.
/// It keeps the system's time, whatever the caller's scheduler.
class CallThread {
 public:
  CallThread() = default;
  /// Waits for the last call.
  ~CallThread();
  CallThread(const CallThread&) = delete;
  CallThread& operator=(const CallThread&) = delete;

  [[nodiscard]] bool is_idle() const { return returned_ == started_.count; }
  /// It must be idle. What an abandoned call threw is dropped.
  void start(std::function<void()> call);
  /// Gives whether the call has returned within `limit`, or throws what the call threw.
  bool await(Scheduler::Duration limit = Scheduler::forever);

 private:
  void serve();

  // The caller owns these two while the thread is idle.
  std::function<void()> call_;  ///< An empty one ends the thread.
  std::exception_ptr thrown_;

  Event started_;
  std::atomic<std::uint32_t> returned_{0};
  std::unique_ptr<TaskHandle> thread_;
};

}  // namespace belfry::hal
