// NVSHMEM's names for the collectives that move data.
#pragma once

#include <cstddef>

#include <belfry/collectives.hpp>
#include <nvshmem/detail/generate.hpp>

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_COLLECTIVE(name, parameters, function, ...)                            \
  BELFRY_NVSHMEM_SCOPED(int, name, parameters, BELFRY_NVSHMEM_FREE, belfry::function, \
                        BelfryApi::team(team), dest, source, __VA_ARGS__)

#define BELFRY_ARRAYS(T) nvshmem_team_t team, T *dest, const T *source

#define BELFRY_EXCHANGE(name, T, function)                                          \
  BELFRY_COLLECTIVE(name, (BELFRY_ARRAYS(T), std::size_t nelems), function, nelems) \
  BELFRY_NVSHMEM_ON_STREAM(                                                         \
      int, name, (BELFRY_ARRAYS(T), std::size_t nelems),                            \
      function(BelfryApi::team(team), dest, source, BelfryApi::bytes(dest, nelems)))

#define BELFRY_BROADCAST(name, T)                                                              \
  BELFRY_COLLECTIVE(name, (BELFRY_ARRAYS(T), std::size_t nelems, int root), broadcast, nelems, \
                    root)                                                                      \
  BELFRY_NVSHMEM_ON_STREAM(                                                                    \
      int, name, (BELFRY_ARRAYS(T), std::size_t nelems, int root),                             \
      broadcast(BelfryApi::team(team), dest, source, BelfryApi::bytes(dest, nelems), root))

#define BELFRY_TYPED_COLLECTIVES(N, T)                                                       \
  BELFRY_EXCHANGE(N##_alltoall, T, alltoall)                                                 \
  BELFRY_NVSHMEM_IN_SCOPE(                                                                   \
      int, nvshmem_##N##_alltoalls, thread,                                                  \
      (BELFRY_ARRAYS(T), std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t nelems),        \
      BELFRY_NVSHMEM_FREE, belfry::alltoalls, BelfryApi::team(team), dest, source, dst, sst, \
      nelems)                                                                                \
  BELFRY_BROADCAST(N##_broadcast, T)                                                         \
  BELFRY_EXCHANGE(N##_fcollect, T, fcollect)

#define BELFRY_REDUCTION(name, T, Op, function)                                                 \
  BELFRY_COLLECTIVE(name, (BELFRY_ARRAYS(T), std::size_t nreduce), function, nreduce, op::Op{}) \
  BELFRY_NVSHMEM_ON_STREAM(int, name, (BELFRY_ARRAYS(T), std::size_t nreduce),                  \
                           function(BelfryApi::team(team), dest, source, nreduce, op::Op{}))

#define BELFRY_REDUCTIONS(name, T, Op)           \
  BELFRY_REDUCTION(name##_reduce, T, Op, reduce) \
  BELFRY_REDUCTION(name##_reducescatter, T, Op, reduce_scatter)
#define BELFRY_ARITHMETIC(N, T) BELFRY_API_ARITHMETIC(BELFRY_REDUCTIONS, N, T)
#define BELFRY_LOGIC(N, T) BELFRY_API_LOGIC(BELFRY_REDUCTIONS, N, T)

BELFRY_EXCHANGE(alltoallmem, void, alltoall)
BELFRY_BROADCAST(broadcastmem, void)
BELFRY_EXCHANGE(fcollectmem, void, fcollect)
BELFRY_NVSHMEM_IN_SCOPE(int, nvshmemx_double2_maxloc_reduce_block, work_group,
                        (BELFRY_ARRAYS(double2), std::size_t nreduce), BELFRY_NVSHMEM_FREE,
                        belfry::reduce, BelfryApi::team(team),
                        reinterpret_cast<detail::LocatedValue*>(dest),
                        reinterpret_cast<const detail::LocatedValue*>(source), nreduce,
                        op::MaxLoc{})
BELFRY_API_RMA_TYPES(BELFRY_TYPED_COLLECTIVES)
BELFRY_API_RMA_TYPES(BELFRY_ARITHMETIC)
BELFRY_API_INTEGER_TYPES(BELFRY_LOGIC)

#undef BELFRY_COLLECTIVE
#undef BELFRY_ARRAYS
#undef BELFRY_EXCHANGE
#undef BELFRY_BROADCAST
#undef BELFRY_TYPED_COLLECTIVES
#undef BELFRY_REDUCTION
#undef BELFRY_REDUCTIONS
#undef BELFRY_ARITHMETIC
#undef BELFRY_LOGIC

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
