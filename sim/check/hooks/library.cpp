// The C library's functions on memory and its locks, as belfry/sim/check_prelude.h renames them in
// a checked program.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <cstddef>
#include <cstring>

#include "sim/check/hooks/note.hpp"
#include "sim/check/record/reporter.hpp"

namespace {

using belfry::sim::check::note;
using belfry::sim::check::Reporter;

int acquired(const volatile void* object, int error) {
  if (Reporter* reporter = Reporter::of_program(); reporter != nullptr && error == 0) {
    reporter->acquire(const_cast<const void*>(object));
  }
  return error;
}

template <class T>
T* released(T* object) {
  if (Reporter* reporter = Reporter::of_program()) {
    reporter->release(const_cast<const void*>(static_cast<const volatile void*>(object)));
  }
  return object;
}

}  // namespace

extern "C" {

void* belfry_checked_copy(void* to, const void* from, std::size_t bytes) {
  note(from, bytes, /*writes=*/false);
  note(to, bytes, /*writes=*/true);
  return std::memmove(to, from, bytes);
}

void* belfry_checked_fill(void* to, int value, std::size_t bytes) {
  note(to, bytes, /*writes=*/true);
  return std::memset(to, value, bytes);
}

[[gnu::alias("belfry_checked_copy")]] decltype(belfry_checked_copy) belfry_checked_memcpy,
    belfry_checked_memmove, __tsan_memcpy, __tsan_memmove;
[[gnu::alias("belfry_checked_fill")]] decltype(belfry_checked_fill) belfry_checked_memset,
    __tsan_memset;

int belfry_checked_compare(const void* one, const void* other, std::size_t bytes) {
  note(one, bytes, /*writes=*/false);
  note(other, bytes, /*writes=*/false);
  return std::memcmp(one, other, bytes);
}

[[gnu::alias("belfry_checked_compare")]] decltype(belfry_checked_compare) belfry_checked_memcmp;

std::size_t belfry_checked_length(const char* text) {
  belfry::sim::check::note_string(text);
  return std::strlen(text);
}

int belfry_checked_mutex_lock(pthread_mutex_t* lock) {
  return acquired(lock, pthread_mutex_lock(lock));
}
int belfry_checked_mutex_trylock(pthread_mutex_t* lock) {
  return acquired(lock, pthread_mutex_trylock(lock));
}
int belfry_checked_mutex_unlock(pthread_mutex_t* lock) {
  return pthread_mutex_unlock(released(lock));
}
int belfry_checked_rwlock_rdlock(pthread_rwlock_t* lock) {
  return acquired(lock, pthread_rwlock_rdlock(lock));
}
int belfry_checked_rwlock_wrlock(pthread_rwlock_t* lock) {
  return acquired(lock, pthread_rwlock_wrlock(lock));
}
int belfry_checked_rwlock_unlock(pthread_rwlock_t* lock) {
  return pthread_rwlock_unlock(released(lock));
}
int belfry_checked_spin_lock(pthread_spinlock_t* lock) {
  return acquired(lock, pthread_spin_lock(lock));
}
int belfry_checked_spin_unlock(pthread_spinlock_t* lock) {
  return pthread_spin_unlock(released(lock));
}
int belfry_checked_sem_wait(sem_t* semaphore) { return acquired(semaphore, sem_wait(semaphore)); }
int belfry_checked_sem_post(sem_t* semaphore) { return sem_post(released(semaphore)); }

int belfry_checked_sem_trywait(sem_t* semaphore) {
  return acquired(semaphore, sem_trywait(semaphore));
}
int belfry_checked_sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return acquired(semaphore, sem_timedwait(semaphore, deadline));
}
int belfry_checked_mutex_timedlock(pthread_mutex_t* lock, const timespec* deadline) {
  return acquired(lock, pthread_mutex_timedlock(lock, deadline));
}
int belfry_checked_mutex_clocklock(pthread_mutex_t* lock, clockid_t clock,
                                   const timespec* deadline) {
  return acquired(lock, pthread_mutex_clocklock(lock, clock, deadline));
}
int belfry_checked_rwlock_tryrdlock(pthread_rwlock_t* lock) {
  return acquired(lock, pthread_rwlock_tryrdlock(lock));
}
int belfry_checked_rwlock_trywrlock(pthread_rwlock_t* lock) {
  return acquired(lock, pthread_rwlock_trywrlock(lock));
}
int belfry_checked_spin_trylock(pthread_spinlock_t* lock) {
  return acquired(lock, pthread_spin_trylock(lock));
}

// A function's static variable is made once. Later callers only load its guard's first byte.
int __real___cxa_guard_acquire(void* guard);
void __real___cxa_guard_release(void* guard);

int __wrap___cxa_guard_acquire(void* guard) {
  const int must_make = __real___cxa_guard_acquire(guard);
  if (Reporter* reporter = Reporter::of_program(); reporter != nullptr && must_make == 0)
    reporter->load(guard, 1, 1, 0, __ATOMIC_ACQUIRE, __builtin_return_address(0));
  return must_make;
}

void __wrap___cxa_guard_release(void* guard) {
  using belfry::sim::check::Event;
  if (Reporter* reporter = Reporter::of_program())
    reporter->store(guard, 1, 1, Event::value_known, __ATOMIC_RELEASE, __builtin_return_address(0));
  __real___cxa_guard_release(guard);
}

int belfry_checked_once(pthread_once_t* control, void (*routine)()) {
  static thread_local pthread_once_t* current_control = nullptr;
  static thread_local void (*current_routine)() = nullptr;
  current_control = control;
  current_routine = routine;
  return acquired(control, pthread_once(control, [] {
                    pthread_once_t* const own = current_control;
                    current_routine();
                    released(own);
                  }));
}
}

static_assert(thrd_success == 0 && sizeof(once_flag) == sizeof(pthread_once_t));

BELFRY_CHECKED(int, mtx_lock)(mtx_t* lock) { return acquired(lock, mtx_lock(lock)); }
BELFRY_CHECKED(int, mtx_trylock)(mtx_t* lock) { return acquired(lock, mtx_trylock(lock)); }
BELFRY_CHECKED(int, mtx_timedlock)(mtx_t* lock, const timespec* deadline) {
  return acquired(lock, mtx_timedlock(lock, deadline));
}
BELFRY_CHECKED(int, mtx_unlock)(mtx_t* lock) { return mtx_unlock(released(lock)); }
BELFRY_CHECKED(void, call_once)(once_flag* flag, void (*routine)()) {
  belfry_checked_once(reinterpret_cast<pthread_once_t*>(flag), routine);
}
