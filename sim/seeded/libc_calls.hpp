// The C library's functions that a seeded run must see: those that block, start threads or read a
// clock. libc_shim.cpp defines them afresh, and passes each call to the C library or to
// interpose.hpp.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/time.h>
#include <threads.h>
#include <unistd.h>

#include <ctime>

/// Calls F(result, name, parameters, arguments) for each but syscall(), which is variadic.
#define BELFRY_LIBC_CALLS(F)                                                                   \
  F(int, pthread_mutex_lock, (pthread_mutex_t * a) noexcept, (a))                              \
  F(int, pthread_rwlock_rdlock, (pthread_rwlock_t * a) noexcept, (a))                          \
  F(int, pthread_rwlock_wrlock, (pthread_rwlock_t * a) noexcept, (a))                          \
  F(int, pthread_spin_lock, (pthread_spinlock_t * a) noexcept, (a))                            \
  F(int, sem_wait, (sem_t * a), (a))                                                           \
  F(int, sem_timedwait, (sem_t * a, const timespec* b), (a, b))                                \
  F(int, pthread_create,                                                                       \
    (pthread_t * a, const pthread_attr_t* b, belfry::sim::ThreadRoutine c, void* d) noexcept,  \
    (a, b, c, d))                                                                              \
  F(int, pthread_join, (pthread_t a, void** b), (a, b))                                        \
  F(int, pthread_cancel, (pthread_t a), (a))                                                   \
  F(int, pthread_cond_wait, (pthread_cond_t * a, pthread_mutex_t * b), (a, b))                 \
  F(int, pthread_cond_timedwait, (pthread_cond_t * a, pthread_mutex_t * b, const timespec* c), \
    (a, b, c))                                                                                 \
  F(int, pthread_cond_clockwait,                                                               \
    (pthread_cond_t * a, pthread_mutex_t * b, clockid_t c, const timespec* d), (a, b, c, d))   \
  F(int, pthread_cond_signal, (pthread_cond_t * a) noexcept, (a))                              \
  F(int, pthread_cond_broadcast, (pthread_cond_t * a) noexcept, (a))                           \
  F(int, pthread_barrier_init,                                                                 \
    (pthread_barrier_t * a, const pthread_barrierattr_t* b, unsigned c) noexcept, (a, b, c))   \
  F(int, pthread_barrier_destroy, (pthread_barrier_t * a) noexcept, (a))                       \
  F(int, pthread_barrier_wait, (pthread_barrier_t * a) noexcept, (a))                          \
  F(int, thrd_create, (thrd_t * a, thrd_start_t b, void* c), (a, b, c))                        \
  F(int, thrd_join, (thrd_t a, int* b), (a, b))                                                \
  F(int, thrd_sleep, (const timespec* a, timespec* b), (a, b))                                 \
  F(void, thrd_yield, (), ())                                                                  \
  F(int, mtx_lock, (mtx_t * a), (a))                                                           \
  F(int, mtx_timedlock, (mtx_t * a, const timespec* b), (a, b))                                \
  F(int, cnd_wait, (cnd_t * a, mtx_t * b), (a, b))                                             \
  F(int, cnd_timedwait, (cnd_t * a, mtx_t * b, const timespec* c), (a, b, c))                  \
  F(int, cnd_signal, (cnd_t * a), (a))                                                         \
  F(int, cnd_broadcast, (cnd_t * a), (a))                                                      \
  F(int, sched_yield, () noexcept, ())                                                         \
  F(unsigned, sleep, (unsigned a), (a))                                                        \
  F(int, usleep, (useconds_t a), (a))                                                          \
  F(int, nanosleep, (const timespec* a, timespec* b), (a, b))                                  \
  F(int, clock_gettime, (clockid_t a, timespec * b) noexcept, (a, b))                          \
  F(int, gettimeofday, (timeval * a, void* b) noexcept, (a, b))                                \
  F(time_t, time, (time_t* a) noexcept, (a))

namespace belfry::sim {

using ThreadRoutine = void* (*)(void*);

struct LibcCalls {
#define BELFRY_MEMBER(Result, name, parameters, arguments) Result(*name) parameters;
  BELFRY_LIBC_CALLS(BELFRY_MEMBER)
#undef BELFRY_MEMBER
  long (*syscall)(long number, ...) noexcept;
};

}  // namespace belfry::sim

/// Has the shim pass every call to `seeded` from now on. It first fills `real` with the definitions
/// that it hides.
extern "C" void belfry_divert_libc(const belfry::sim::LibcCalls* seeded,
                                   belfry::sim::LibcCalls* real) noexcept;
