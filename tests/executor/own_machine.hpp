#pragma once

#include <belfry/hal/gpu/executor.hpp>

#include "tests/executor/support.hpp"

namespace executor = belfry::hal::executor;

/// Gives the calling task a machine of its own for as long as it lives.
class OwnMachine : public executor::Machine {
 public:
  explicit OwnMachine(const executor::Options& options = {}) : Machine(options) {
    belfry::hal::current_task().machine = this;
  }
  ~OwnMachine() { belfry::hal::current_task().machine = nullptr; }
};

/// Polls with pause(), at most `polls` times.
inline __device__ bool pause_until(const int* word, int value, int polls = 1'000'000) {
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < value) {
    if (polls-- == 0) return false;
    executor::pause();
  }
  return true;
}
