// Keeps a schedule's threads on one core. Only one of them runs at a time, and waking a thread on
// another core is slow.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <mutex>
#include <optional>
#include <vector>

namespace belfry::sim {

class Confinement {
 public:
  /// While one lives, its thread stays on its present core. The threads that it starts inherit
  /// that.
  class Stay {
   public:
    Stay();
    ~Stay();
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;

   private:
    friend Confinement;
    std::optional<cpu_set_t> cores_;  ///< Those that it had. Nothing: it could not be kept.
  };

  /// Keeps the calling thread on its present core, and the threads that it starts. `starter` is
  /// null unless the thread that started this one had a Stay.
  void begin(const Stay* starter);
  /// Has lift() free the calling thread too.
  void add_this_thread();
  void remove_this_thread();
  /// Gives the threads their cores back.
  void lift();

 private:
  std::mutex mutex_;
  std::optional<cpu_set_t> cores_;  ///< The cores that the first thread had. Set by begin().
  std::vector<pthread_t> threads_;
};

}  // namespace belfry::sim
