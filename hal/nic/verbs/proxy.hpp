// The task that moves work from the rings to the links, and completions back.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "hal/base/scheduler.hpp"
#include "hal/nic/verbs/link.hpp"
#include "hal/nic/verbs/proxy_waker.hpp"
#include "hal/nic/verbs/ring.hpp"

namespace belfry::hal::verbs {

class Proxy {
 public:
  /// The three are the task's from start() on. Others may touch them only under lock().
  Proxy(Shared& shared, std::deque<Link>& links, ProxyWaker& waker, ErrorSink report);
  ~Proxy() { stop(); }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;

  void start();
  void stop();
  [[nodiscard]] std::unique_lock<std::mutex> lock();

  /// A `polled` ring's doorbell is not trapped.
  void add(std::deque<Ring>& rings, bool polled);
  void remove(std::deque<Ring>& rings);

 private:
  void run();
  /// Gives whether anything happened.
  bool step(Scheduler::Duration now);
  bool take_completions();
  bool take_doorbells();

  Shared* shared_;
  std::deque<Link>* links_;
  ProxyWaker* waker_;
  ErrorSink report_;

  std::mutex mutex_;
  std::atomic<int> waiting_for_lock_{0};
  std::vector<Ring*> polled_;
  std::vector<Ring*> busy_;
  Scheduler::Duration next_watch_{};
  bool reported_ = false;
  std::atomic<bool> stopping_{false};
  std::unique_ptr<TaskHandle> task_;
};

}  // namespace belfry::hal::verbs
