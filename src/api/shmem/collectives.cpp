// Collectives other than reductions. A mistake ends the job, so those on teams always give 0.
#include <fmt/core.h>

#include <limits>

#include "src/api/shmem/members.hpp"

namespace belfry::shmem {

ActiveSet active_set(int first, int log_stride, int count, long* sync) {
  if (log_stride < 0 || log_stride >= std::numeric_limits<int>::digits) {
    end_job(fmt::format("logPE_stride is {}; give the base-2 logarithm of the active set's stride",
                        log_stride)
                .c_str());
  }
  return {first, 1 << log_stride, count, sync};
}

namespace {

template <std::size_t Bytes>
struct Exchanges {
  using T = Element<Bytes>;

  static T* to(void* dest) { return static_cast<T*>(dest); }
  static const T* from(const void* source) { return static_cast<const T*>(source); }

#define BELFRY_WORKER(name)                                                                    \
  template <class Members, class... Rest>                                                      \
  [[gnu::noinline]] static int name(Members members, void* dest, const void* source,           \
                                    Rest... rest) {                                            \
    BELFRY_GUARDED(belfry::name(default_context(), members, to(dest), from(source), rest...)); \
    return 0;                                                                                  \
  }
  BELFRY_WORKER(broadcast)
  BELFRY_WORKER(collect)
  BELFRY_WORKER(fcollect)
  BELFRY_WORKER(alltoall)
  BELFRY_WORKER(alltoalls)
};

}  // namespace

#define BELFRY_ON_TEAM(name, T, worker, parameters, ...)                                        \
  BELFRY_DEFINE(int, name,                                                                      \
                (shmem_team_t team, T * dest, const T* source, BELFRY_SHMEM_UNWRAP parameters), \
                worker(team_of(team), dest, source, __VA_ARGS__))
#define BELFRY_ON_ACTIVE_SET(name, T, worker, parameters, ...)                              \
  BELFRY_DEFINE(                                                                            \
      void, name,                                                                           \
      (T * dest, const T* source, BELFRY_SHMEM_UNWRAP parameters, BELFRY_SHMEM_ACTIVE_SET), \
      static_cast<void>(worker(BELFRY_ACTIVE_SET, dest, source, __VA_ARGS__)))

#define BELFRY_EXCHANGES(DEFINE, N, suffix, T, bytes, root_copy)                              \
  DEFINE(shmem##N##_broadcast##suffix, T, Exchanges<bytes>::broadcast,                        \
         (size_t nelems, int pe_root), nelems, pe_root, root_copy)                            \
  DEFINE(shmem##N##_collect##suffix, T, Exchanges<bytes>::collect, (size_t nelems), nelems)   \
  DEFINE(shmem##N##_fcollect##suffix, T, Exchanges<bytes>::fcollect, (size_t nelems), nelems) \
  DEFINE(shmem##N##_alltoall##suffix, T, Exchanges<bytes>::alltoall, (size_t nelems), nelems) \
  DEFINE(shmem##N##_alltoalls##suffix, T, Exchanges<bytes>::alltoalls,                        \
         (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), dst, sst, nelems)

#define BELFRY_TYPED_EXCHANGES(unused, N, T) \
  BELFRY_EXCHANGES(BELFRY_ON_TEAM, N, , T, sizeof(T), RootCopy::yes)
#define BELFRY_SIZED_EXCHANGES(unused, bits) \
  BELFRY_EXCHANGES(BELFRY_ON_ACTIVE_SET, , bits, void, bits / 8, RootCopy::no)

extern "C" {
BELFRY_DEFINE(void, shmem_barrier_all, (), BELFRY_GUARDED(default_context().barrier()))
BELFRY_DEFINE(void, shmem_sync_all, (), BELFRY_GUARDED(default_context().sync()))
BELFRY_DEFINE(int, shmem_team_sync, (shmem_team_t team),
              BELFRY_GUARDED(default_context().sync(team_of(team))), 0)
BELFRY_DEFINE(void, shmem_barrier, (BELFRY_SHMEM_ACTIVE_SET),
              BELFRY_GUARDED(barrier(default_context(), BELFRY_ACTIVE_SET)))
BELFRY_DEFINE(void, shmem_sync, (BELFRY_SHMEM_ACTIVE_SET),
              BELFRY_GUARDED(sync(default_context(), BELFRY_ACTIVE_SET)))

BELFRY_SHMEM_RMA_TYPES(BELFRY_TYPED_EXCHANGES, )
BELFRY_EXCHANGES(BELFRY_ON_TEAM, , mem, void, 1, RootCopy::yes)
BELFRY_SHMEM_COLLECTIVE_SIZES(BELFRY_SIZED_EXCHANGES, )
}

}  // namespace belfry::shmem
