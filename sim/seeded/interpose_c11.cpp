// C11's threads. The C library builds them on its POSIX threads, but by calls that no shim can see.
// See interpose.hpp.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "sim/seeded/interpose.hpp"

namespace belfry::sim {
namespace {

static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t) && sizeof(cnd_t) == sizeof(pthread_cond_t));

pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

int status_for(int error) {
  switch (error) {
    case 0: return thrd_success;
    case ENOMEM: return thrd_nomem;
    case ETIMEDOUT: return thrd_timedout;
    default: return thrd_error;
  }
}

struct Start {
  thrd_start_t routine;
  void* argument;
};

void* run_c11_thread(void* opaque) {
  const Start start = *std::unique_ptr<Start>(static_cast<Start*>(opaque));
  // thrd_exit() gives the result in this form too.
  return reinterpret_cast<void*>(std::intptr_t{start.routine(start.argument)});
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace seeded_libc {

int thrd_create(thrd_t* id, thrd_start_t routine, void* argument) {
  auto start = std::make_unique<Start>(routine, argument);
  const int error = seeded_libc::pthread_create(id, nullptr, run_c11_thread, start.get());
  if (error == 0) std::ignore = start.release();
  return status_for(error);
}

int thrd_join(thrd_t id, int* result) {
  void* word = nullptr;
  const int error = seeded_libc::pthread_join(id, &word);
  if (error == 0 && result != nullptr) {
    *result = static_cast<int>(reinterpret_cast<std::intptr_t>(word));
  }
  return status_for(error);
}

int thrd_sleep(const timespec* time, timespec* left) {
  if (seeded_libc::nanosleep(time, left) == 0) return 0;
  return errno == EINTR ? -1 : -2;
}

void thrd_yield() { seeded_libc::sched_yield(); }

int mtx_lock(mtx_t* mutex) { return status_for(seeded_libc::pthread_mutex_lock(posix(mutex))); }

int mtx_timedlock(mtx_t* mutex, const timespec* deadline) {
  SeededScheduler* scheduler = SeededScheduler::of_this_thread();
  if (scheduler == nullptr) return real_libc.mtx_timedlock(mutex, deadline);
  int status = thrd_busy;
  const auto settled = [&] { return (status = mtx_trylock(mutex)) != thrd_busy; };
  return poll_until(*scheduler, settled, time_until(CLOCK_REALTIME, *deadline)) ? status
                                                                                : thrd_timedout;
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return status_for(seeded_libc::pthread_cond_wait(posix(condition), posix(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return status_for(seeded_libc::pthread_cond_clockwait(posix(condition), posix(mutex),
                                                        CLOCK_REALTIME, deadline));
}

int cnd_signal(cnd_t* condition) {
  return status_for(seeded_libc::pthread_cond_signal(posix(condition)));
}

int cnd_broadcast(cnd_t* condition) {
  return status_for(seeded_libc::pthread_cond_broadcast(posix(condition)));
}

}  // namespace seeded_libc
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}  // namespace belfry::sim
