#include "sim/seeded/confinement.hpp"

#include <utility>

#include "hal/base/scheduler.hpp"

namespace belfry::sim {
namespace {

void set_policy(pthread_t thread, int policy) {
  const sched_param no_priority{};
  pthread_setschedparam(thread, policy, &no_priority);
}

/// Gives the cores that the calling thread had.
std::optional<cpu_set_t> keep_to_present_core() {
  cpu_set_t all;
  const int core = sched_getcpu();
  if (core < 0 || sched_getscheduler(0) != SCHED_OTHER) return std::nullopt;
  if (sched_getaffinity(0, sizeof all, &all) != 0) return std::nullopt;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) return std::nullopt;
  return all;
}

}  // namespace

Confinement::Stay::Stay() : cores_(keep_to_present_core()) {}

Confinement::Stay::~Stay() {
  if (cores_) sched_setaffinity(0, sizeof *cores_, &*cores_);
}

void Confinement::begin(const Stay* starter) {
  const hal::OwnCalls own;
  const std::scoped_lock lock(mutex_);
  cores_ = starter != nullptr ? starter->cores_ : keep_to_present_core();
  if (!cores_) return;
  // Otherwise a woken thread pushes aside its waker, which must then run again only to sleep.
  set_policy(pthread_self(), SCHED_BATCH);
  threads_.push_back(pthread_self());
}

void Confinement::add_this_thread() {
  const hal::OwnCalls own;
  const std::scoped_lock lock(mutex_);
  if (cores_) threads_.push_back(pthread_self());
}

void Confinement::remove_this_thread() {
  const hal::OwnCalls own;
  const std::scoped_lock lock(mutex_);
  std::erase(threads_, pthread_self());
}

void Confinement::lift() {
  const hal::OwnCalls own;
  const std::scoped_lock lock(mutex_);
  for (const pthread_t thread : std::exchange(threads_, {})) {
    pthread_setaffinity_np(thread, sizeof *cores_, &*cores_);
    set_policy(thread, SCHED_OTHER);
  }
}

}  // namespace belfry::sim
