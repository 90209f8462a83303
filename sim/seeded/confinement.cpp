#include "sim/seeded/confinement.hpp"

#include <utility>

#include "hal/base/scheduler.hpp"

namespace belfry::sim {
namespace {

void set_policy(pthread_t thread, int policy) {
  const sched_param no_priority{};
  pthread_setschedparam(thread, policy, &no_priority);
}

}  // namespace

void Confinement::begin() {
  cpu_set_t all;
  const int core = sched_getcpu();
  if (core < 0 || sched_getscheduler(0) != SCHED_OTHER) return;
  if (sched_getaffinity(0, sizeof all, &all) != 0) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  const hal::OwnCalls own;
  const std::scoped_lock lock(mutex_);
  if (sched_setaffinity(0, sizeof one, &one) != 0) return;
  // Otherwise a woken thread pushes aside its waker, which must then run again only to sleep.
  set_policy(pthread_self(), SCHED_BATCH);
  cores_ = all;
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
