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

/// The same for rocshmem_NAME, on the default context.
#define BELFRY_PLAIN_COLLECTIVE(Result, name, group, parameters, function, ...)                    \
  BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD Result, rocshmem_##name,                                      \
                           (rocshmem_team_t team, BELFRY_UNPARENTHESIZE parameters), {             \
                             belfry::function(BelfryApi::context().group(), BelfryApi::team(team), \
                                              __VA_ARGS__);                                        \
                             return static_cast<Result>(ROCSHMEM_SUCCESS);                         \
                           })

// In these two FORM is one of the two above.
#define BELFRY_EXCHANGE(FORM, Result, name, T, group, function)                              \
  FORM(Result, name, group, (T * dest, const T* source, int nelems), function, dest, source, \
       static_cast<std::size_t>(nelems))
#define BELFRY_BROADCAST(FORM, Result, name, T, group, copy)                                    \
  FORM(Result, name, group, (T * dest, const T* source, int nelems, int root), broadcast, dest, \
       source, static_cast<std::size_t>(nelems), root, belfry::RootCopy::copy)

/// Those of a wave or a work-group, for one type or for bytes.
#define BELFRY_GROUP_COLLECTIVES(Result, group, T, alltoall_name, broadcast_name, fcollect_name) \
  BELFRY_EXCHANGE(BELFRY_COLLECTIVE, Result, alltoall_name, T, group, alltoall)                  \
  BELFRY_EXCHANGE(BELFRY_PLAIN_COLLECTIVE, Result, alltoall_name, T, group, alltoall)            \
  BELFRY_BROADCAST(BELFRY_COLLECTIVE, Result, broadcast_name, T, group, yes)                     \
  BELFRY_BROADCAST(BELFRY_PLAIN_COLLECTIVE, Result, broadcast_name, T, group, yes)               \
  BELFRY_EXCHANGE(BELFRY_COLLECTIVE, Result, fcollect_name, T, group, fcollect)

#define BELFRY_TYPED_COLLECTIVES(N, T)                                                             \
  BELFRY_GROUP_COLLECTIVES(int, wave, T, N##_alltoall_wave, N##_broadcast_wave, N##_fcollect_wave) \
  BELFRY_GROUP_COLLECTIVES(void, work_group, T, N##_alltoall_wg, N##_broadcast_wg,                 \
                           N##_fcollect_wg)                                                        \
  BELFRY_EXCHANGE(BELFRY_COLLECTIVE, void, N##_wg_alltoall, T, work_group, alltoall)               \
  BELFRY_EXCHANGE(BELFRY_COLLECTIVE, void, N##_wg_fcollect, T, work_group, fcollect)               \
  BELFRY_BROADCAST(BELFRY_COLLECTIVE, void, N##_wg_broadcast, T, work_group, no)                   \
  BELFRY_BROADCAST(BELFRY_COLLECTIVE, void, N##_broadcast, T, thread, no)                          \
  BELFRY_PLAIN_COLLECTIVE(                                                                         \
      void, N##_alltoallv_wg, work_group,                                                          \
      (T * dest, const std::size_t* dest_nelems, const std::size_t* dest_displs, const T* source,  \
       const std::size_t* source_nelems, const std::size_t* source_displs),                        \
      alltoallv, dest, dest_nelems, dest_displs, source, source_nelems, source_displs)             \
  BELFRY_ROCSHMEM_LAZY void rocshmem_ctx_##N##_broadcast(                                          \
      rocshmem_ctx_t ctx, T* dest, const T* source, int nelems, int root, int pe_start,            \
      int log_pe_stride, int pe_size, long* p_sync) {                                              \
    /* A stride of 0 is refused. */                                                                \
    const int stride = log_pe_stride >= 0 && log_pe_stride < 31 ? 1 << log_pe_stride : 0;          \
    belfry::broadcast(BelfryApi::context(ctx),                                                     \
                      belfry::ActiveSet{pe_start, stride, pe_size, p_sync}, dest, source,          \
                      static_cast<std::size_t>(nelems), root, belfry::RootCopy::no);               \
  }

#define BELFRY_REDUCTION(name, T, Op, group, function)                                         \
  BELFRY_COLLECTIVE(int, name, group, (T * dest, const T* source, int nelems), function, dest, \
                    source, static_cast<std::size_t>(nelems), belfry::op::Op{})

#define BELFRY_REDUCTIONS(name, T, Op)                                      \
  BELFRY_REDUCTION(name##_reduce, T, Op, thread, reduce)                    \
  BELFRY_REDUCTION(name##_wg_reduce, T, Op, work_group, reduce)             \
  BELFRY_REDUCTION(name##_reduce_wave, T, Op, wave, reduce)                 \
  BELFRY_REDUCTION(name##_reduce_wg, T, Op, work_group, reduce)             \
  BELFRY_REDUCTION(name##_reduce_scatter, T, Op, thread, reduce_scatter)    \
  BELFRY_REDUCTION(name##_reduce_scatter_wave, T, Op, wave, reduce_scatter) \
  BELFRY_REDUCTION(name##_reduce_scatter_wg, T, Op, work_group, reduce_scatter)
#define BELFRY_ARITHMETIC(N, T) BELFRY_ROCSHMEM_ARITHMETIC(BELFRY_REDUCTIONS, N, T)
#define BELFRY_LOGIC(N, T) BELFRY_ROCSHMEM_LOGIC(BELFRY_REDUCTIONS, N, T)

BELFRY_GROUP_COLLECTIVES(int, wave, void, alltoallmem_wave, broadcastmem_wave, fcollectmem_wave)
BELFRY_GROUP_COLLECTIVES(void, work_group, void, alltoallmem_wg, broadcastmem_wg, fcollectmem_wg)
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
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_team_sync, (rocshmem_team_t team), {
  if (team != ROCSHMEM_TEAM_INVALID) BelfryApi::context().sync(BelfryApi::team(team));
})

#undef BELFRY_COLLECTIVE
#undef BELFRY_PLAIN_COLLECTIVE
#undef BELFRY_EXCHANGE
#undef BELFRY_BROADCAST
#undef BELFRY_GROUP_COLLECTIVES
#undef BELFRY_TYPED_COLLECTIVES
#undef BELFRY_REDUCTION
#undef BELFRY_REDUCTIONS
#undef BELFRY_ARITHMETIC
#undef BELFRY_LOGIC
#undef BELFRY_TEAM_CALL

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
