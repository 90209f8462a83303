// rocSHMEM's names for collectives. Its release 3.0 moved `wg` from the middle of each to the end,
// and began to fill the root's own destination in a broadcast. Each spelling keeps its meaning.
#pragma once

#include <cstddef>

#include <belfry/collectives.hpp>
#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

/// Defines rocshmem_ctx_NAME, which has GROUP call belfry::FUNCTION. An `int` result is success.
#define BELFRY_COLLECTIVE(Result, name, group, parameters, function, ...)                      \
  BELFRY_ROCSHMEM_FUNCTION(                                                                    \
      BELFRY_HD Result, rocshmem_ctx_##name,                                                   \
      (rocshmem_ctx_t ctx, rocshmem_team_t team, BELFRY_UNPARENTHESIZE parameters), {          \
        belfry::function(BelfryApi::context(ctx).group(), BelfryApi::team(team), __VA_ARGS__); \
        return static_cast<Result>(ROCSHMEM_SUCCESS);                                          \
      })

/// Defines rocshmem_NAME, for a work-group on the default context.
#define BELFRY_PLAIN_COLLECTIVE(name, parameters, function, ...)                                   \
  BELFRY_ROCSHMEM_FUNCTION(                                                                        \
      BELFRY_HD void, rocshmem_##name, (rocshmem_team_t team, BELFRY_UNPARENTHESIZE parameters), { \
        belfry::function(BelfryApi::context().work_group(), BelfryApi::team(team), __VA_ARGS__);   \
      })

#define BELFRY_EXCHANGE(name, T, function)                                                     \
  BELFRY_COLLECTIVE(void, name, work_group, (T * dest, const T* source, int nelems), function, \
                    dest, source, static_cast<std::size_t>(nelems))

#define BELFRY_BROADCAST(name, T, group, copy)                                            \
  BELFRY_COLLECTIVE(void, name, group, (T * dest, const T* source, int nelems, int root), \
                    broadcast, dest, source, static_cast<std::size_t>(nelems), root,      \
                    belfry::RootCopy::copy)

#define BELFRY_TYPED_COLLECTIVES(N, T)                                                            \
  BELFRY_EXCHANGE(N##_wg_alltoall, T, alltoall)                                                   \
  BELFRY_EXCHANGE(N##_alltoall_wg, T, alltoall)                                                   \
  BELFRY_EXCHANGE(N##_wg_fcollect, T, fcollect)                                                   \
  BELFRY_EXCHANGE(N##_fcollect_wg, T, fcollect)                                                   \
  BELFRY_BROADCAST(N##_wg_broadcast, T, work_group, no)                                           \
  BELFRY_BROADCAST(N##_broadcast_wg, T, work_group, yes)                                          \
  BELFRY_BROADCAST(N##_broadcast, T, thread, no)                                                  \
  BELFRY_PLAIN_COLLECTIVE(N##_alltoall_wg, (T * dest, const T* source, int nelems), alltoall,     \
                          dest, source, static_cast<std::size_t>(nelems))                         \
  BELFRY_PLAIN_COLLECTIVE(                                                                        \
      N##_alltoallv_wg,                                                                           \
      (T * dest, const std::size_t* dest_nelems, const std::size_t* dest_displs, const T* source, \
       const std::size_t* source_nelems, const std::size_t* source_displs),                       \
      alltoallv, dest, dest_nelems, dest_displs, source, source_nelems, source_displs)            \
  BELFRY_ROCSHMEM_LAZY void rocshmem_ctx_##N##_broadcast(                                         \
      rocshmem_ctx_t ctx, T* dest, const T* source, int nelems, int root, int pe_start,           \
      int log_pe_stride, int pe_size, long* p_sync) {                                             \
    /* A stride of 0 is refused. */                                                               \
    const int stride = log_pe_stride >= 0 && log_pe_stride < 31 ? 1 << log_pe_stride : 0;         \
    belfry::broadcast(BelfryApi::context(ctx),                                                    \
                      belfry::ActiveSet{pe_start, stride, pe_size, p_sync}, dest, source,         \
                      static_cast<std::size_t>(nelems), root, belfry::RootCopy::no);              \
  }

#define BELFRY_REDUCTION(name, T, Op, group, function)                                         \
  BELFRY_COLLECTIVE(int, name, group, (T * dest, const T* source, int nelems), function, dest, \
                    source, static_cast<std::size_t>(nelems), belfry::op::Op{})

#define BELFRY_REDUCTIONS(name, T, Op)                                      \
  BELFRY_REDUCTION(name##_reduce, T, Op, thread, reduce)                    \
  BELFRY_REDUCTION(name##_wg_reduce, T, Op, work_group, reduce)             \
  BELFRY_REDUCTION(name##_reduce_wg, T, Op, work_group, reduce)             \
  BELFRY_REDUCTION(name##_reduce_scatter, T, Op, thread, reduce_scatter)    \
  BELFRY_REDUCTION(name##_reduce_scatter_wave, T, Op, wave, reduce_scatter) \
  BELFRY_REDUCTION(name##_reduce_scatter_wg, T, Op, work_group, reduce_scatter)
#define BELFRY_ARITHMETIC(N, T) BELFRY_ROCSHMEM_ARITHMETIC(BELFRY_REDUCTIONS, N, T)
#define BELFRY_LOGIC(N, T) BELFRY_ROCSHMEM_LOGIC(BELFRY_REDUCTIONS, N, T)

BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_TYPED_COLLECTIVES)
BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_ARITHMETIC)
BELFRY_ROCSHMEM_INTEGER_TYPES(BELFRY_LOGIC)

#define BELFRY_TEAM_CALL(name, call)                                   \
  BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_ctx_##name,        \
                           (rocshmem_ctx_t ctx, rocshmem_team_t team), \
                           { BelfryApi::context(ctx).call(BelfryApi::team(team)); })

BELFRY_TEAM_CALL(sync, sync)
BELFRY_TEAM_CALL(sync_wave, wave().sync)
BELFRY_TEAM_CALL(sync_wg, work_group().sync)
BELFRY_TEAM_CALL(barrier, barrier)
BELFRY_TEAM_CALL(barrier_wave, wave().barrier)
BELFRY_TEAM_CALL(barrier_wg, work_group().barrier)
BELFRY_ROCSHMEM_CALL(void, wg_team_sync, (rocshmem_team_t team),
                     work_group().sync(BelfryApi::team(team)))
BELFRY_ROCSHMEM_PLAIN_CALL(void, team_sync, (rocshmem_team_t team), sync(BelfryApi::team(team)))

#undef BELFRY_COLLECTIVE
#undef BELFRY_PLAIN_COLLECTIVE
#undef BELFRY_EXCHANGE
#undef BELFRY_BROADCAST
#undef BELFRY_TYPED_COLLECTIVES
#undef BELFRY_REDUCTION
#undef BELFRY_REDUCTIONS
#undef BELFRY_ARITHMETIC
#undef BELFRY_LOGIC
#undef BELFRY_TEAM_CALL

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
