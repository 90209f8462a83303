// The calls that g++ makes for OpenMP, which `belfry cc --check` wraps at link time.
#include "sim/check/hooks/openmp.hpp"

#include <utility>

namespace {

using belfry::hal::current_task;
using namespace belfry::sim::check::openmp;

void run_member(void* opaque) {
  auto* region = static_cast<Region*>(opaque);
  Task task;
  const Membership outer = std::exchange(membership, {region, &task});
  current_task().checker = region->checker;
  acquire(&region->start);
  region->body(region->data);
  release(&region->end);
  membership = outer;
}

void fork_and_join(auto real, void (*body)(void*), void* data, auto... rest) {
  Region region{body, data};
  release(&region.start);
  real(run_member, &region, rest...);
  acquire(&region.end);
}

void meet(void (*real)()) {
  const void* barrier = membership.region != nullptr ? membership.next_barrier() : nullptr;
  ++membership.barriers;
  release(barrier);
  real();
  acquire(barrier);
}

const char unnamed_section = 0;

}  // namespace

#define PARALLEL(name, parameters, ...)                                    \
  void __real_##name(void (*body)(void*), void* data, UNWRAP parameters);  \
  void __wrap_##name(void (*body)(void*), void* data, UNWRAP parameters) { \
    fork_and_join(__real_##name, body, data, __VA_ARGS__);                 \
  }
#define UNWRAP(...) __VA_ARGS__
#define PARALLEL_LOOP(kind)                                                                 \
  PARALLEL(GOMP_parallel_loop_##kind,                                                       \
           (unsigned threads, long first, long end, long step, long chunk, unsigned flags), \
           threads, first, end, step, chunk, flags)
#define BARRIER(name)   \
  void __real_##name(); \
  void __wrap_##name() { meet(__real_##name); }
#define SECTION(start, end, parameter, argument, object) \
  void __real_##start(parameter);                        \
  void __real_##end(parameter);                          \
  void __wrap_##start(parameter) {                       \
    __real_##start(argument);                            \
    acquire(object);                                     \
  }                                                      \
  void __wrap_##end(parameter) {                         \
    release(object);                                     \
    __real_##end(argument);                              \
  }
#define TRY_LOCK(name)                    \
  int __real_##name(void* lock);          \
  int __wrap_##name(void* lock) {         \
    const int held = __real_##name(lock); \
    if (held != 0) acquire(lock);         \
    return held;                          \
  }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

PARALLEL(GOMP_parallel, (unsigned threads, unsigned flags), threads, flags)
PARALLEL(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags), threads, count,
         flags)
PARALLEL(GOMP_parallel_loop_maybe_nonmonotonic_runtime,
         (unsigned threads, long first, long end, long step, unsigned flags), threads, first, end,
         step, flags)
PARALLEL_LOOP(dynamic)
PARALLEL_LOOP(guided)
PARALLEL_LOOP(nonmonotonic_dynamic)
PARALLEL_LOOP(nonmonotonic_guided)

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)

SECTION(GOMP_critical_start, GOMP_critical_end, , , &unnamed_section)
SECTION(GOMP_atomic_start, GOMP_atomic_end, , , &unnamed_section)
SECTION(GOMP_ordered_start, GOMP_ordered_end, , , &unnamed_section)
SECTION(GOMP_critical_name_start, GOMP_critical_name_end, void* name, name, name)
SECTION(omp_set_lock, omp_unset_lock, void* lock, lock, lock)
SECTION(omp_set_nest_lock, omp_unset_nest_lock, void* lock, lock, lock)

TRY_LOCK(omp_test_lock)
TRY_LOCK(omp_test_nest_lock)
}
// NOLINTEND(readability-identifier-naming)
