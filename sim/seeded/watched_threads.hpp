// The threads that run the program's own host code, which may spin or block unannounced.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "hal/base/scheduler.hpp"
#include "sim/seeded/schedule.hpp"

namespace belfry::sim {

class WatchedThreads {
 public:
  struct Watched {
    pthread_t thread;
    pid_t id;
  };

  void add_this_thread(TaskId task) {
    const hal::OwnCalls own;
    const std::scoped_lock lock(mutex_);
    threads_[task] = {pthread_self(), gettid()};
  }

  void remove(TaskId task) {
    const hal::OwnCalls own;
    const std::scoped_lock lock(mutex_);
    threads_.erase(task);
  }

  /// Calls `use` if the task is watched. Its thread cannot end meanwhile.
  template <class Use>
  void visit(TaskId task, Use use) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = threads_.find(task); found != threads_.end()) use(found->second);
  }

 private:
  std::mutex mutex_;
  std::map<TaskId, Watched> threads_;
};

}  // namespace belfry::sim
