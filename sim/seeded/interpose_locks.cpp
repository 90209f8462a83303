// Locks, semaphores, and the futexes on which the C++ library waits. See interpose.hpp.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>

#include <belfry/hal/gpu/executor.hpp>

#include "sim/seeded/interpose.hpp"

namespace belfry::sim {
namespace {

template <class Lock>
int take(Lock* lock, auto real, auto attempt) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return real(lock);
  // Libraries take locks the first time that they are used, and a second run in this process would
  // then draw differently. So this is a switch point only where there are threads to tell apart.
  if (scheduler->has_threads() && hal::executor::may_be_preempted()) scheduler->offer();
  int result = 0;
  poll_until(*scheduler, [&] { return (result = attempt(lock)) != EBUSY; });
  return result;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

int take_from(SeededScheduler& scheduler, sem_t* semaphore, Patience patience) {
  int result = 0;
  const auto settled = [&] {
    pthread_testcancel();
    return (result = sem_trywait(semaphore)) == 0 || errno != EAGAIN;
  };
  return poll_until(scheduler, settled, patience) ? result : fail_with(ETIMEDOUT);
}

int await_futex(SeededScheduler& scheduler, const std::uint32_t* word, long operation,
                std::uint32_t seen, const timespec* time) {
  Patience patience;
  if (time != nullptr) {
    const clockid_t clock =
        (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    patience =
        (operation & FUTEX_CMD_MASK) == FUTEX_WAIT ? duration_of(*time) : time_until(clock, *time);
  }
  const auto changed = [&] { return __atomic_load_n(word, __ATOMIC_ACQUIRE) != seen; };
  return poll_until(scheduler, changed, patience) ? 0 : fail_with(ETIMEDOUT);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace seeded_libc {

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return take(mutex, real_libc.pthread_mutex_lock, pthread_mutex_trylock);
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return take(lock, real_libc.pthread_rwlock_rdlock, pthread_rwlock_tryrdlock);
}

int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return take(lock, real_libc.pthread_rwlock_wrlock, pthread_rwlock_trywrlock);
}

int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return take(lock, real_libc.pthread_spin_lock, pthread_spin_trylock);
}

int sem_wait(sem_t* semaphore) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  return scheduler != nullptr ? take_from(*scheduler, semaphore, {})
                              : real_libc.sem_wait(semaphore);
}

int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return real_libc.sem_timedwait(semaphore, deadline);
  return take_from(*scheduler, semaphore, time_until(CLOCK_REALTIME, *deadline));
}

// The shim passes six arguments, whatever the call.
long syscall(long number, ...) noexcept {
  long words[6];
  std::va_list list;
  va_start(list, number);
  for (long& word : words) word = va_arg(list, long);
  va_end(list);
  const long command = static_cast<int>(words[1]) & FUTEX_CMD_MASK;
  if (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)) {
    if (SeededScheduler* scheduler = SeededScheduler::of_this_thread()) {
      return await_futex(*scheduler, reinterpret_cast<const std::uint32_t*>(words[0]), words[1],
                         static_cast<std::uint32_t>(words[2]),
                         reinterpret_cast<const timespec*>(words[3]));
    }
  }
  return real_libc.syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

}  // namespace seeded_libc
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}  // namespace belfry::sim
