// NVSHMEM's names for ordering, barriers, waits and tests.
#pragma once

#include <cstddef>
#include <cstdint>

#include <nvshmem/detail/generate.hpp>

namespace belfry::nvshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_BARRIERS(team_name, all_name, method)                                             \
  BELFRY_NVSHMEM_SCOPED(int, team_name, (nvshmem_team_t team), BELFRY_NVSHMEM_METHOD, method,    \
                        BelfryApi::team(team))                                                   \
  BELFRY_NVSHMEM_ON_STREAM(int, team_name, (nvshmem_team_t team), method(BelfryApi::team(team))) \
  BELFRY_NVSHMEM_SCOPED(void, all_name, (), BELFRY_NVSHMEM_METHOD, method, Team::world())        \
  BELFRY_API_FUNCTION(void, nvshmemx_##all_name##_on_stream, (hipStream_t stream),               \
                      { BelfryApi::on(stream).method(); })

#define BELFRY_WANTED(make) \
  detail::make(ivars, nelems, status, BelfryApi::comparison(cmp), cmp_value)
#define BELFRY_ON_ALL(Result, name, T, Value, method, make)                                       \
  BELFRY_NVSHMEM_CALL(                                                                            \
      Result, name, (T * ivars, std::size_t nelems, const int* status, int cmp, Value cmp_value), \
      method(BELFRY_WANTED(make)))
#define BELFRY_ON_SOME(name, T, Value, method, make)                                           \
  BELFRY_NVSHMEM_CALL(std::size_t, name,                                                       \
                      (T * ivars, std::size_t nelems, std::size_t* indices, const int* status, \
                       int cmp, Value cmp_value),                                              \
                      method(BELFRY_WANTED(make), indices))

#define BELFRY_MANY_WAITS(N, T, suffix, Value, make)                                               \
  BELFRY_ON_ALL(void, nvshmem_##N##_wait_until_all##suffix, T, Value, wait_until_all, make)        \
  BELFRY_NVSHMEM_ON_STREAM(                                                                        \
      void, N##_wait_until_all##suffix,                                                            \
      (T * ivars, std::size_t nelems, const int* status, int cmp, Value cmp_value),                \
      wait_until_all(BELFRY_WANTED(make)))                                                         \
  BELFRY_ON_ALL(std::size_t, nvshmem_##N##_wait_until_any##suffix, T, Value, wait_until_any, make) \
  BELFRY_ON_SOME(nvshmem_##N##_wait_until_some##suffix, T, Value, wait_until_some, make)           \
  BELFRY_ON_ALL(int, nvshmem_##N##_test_all##suffix, T, Value, test_all, make)                     \
  BELFRY_ON_ALL(std::size_t, nvshmem_##N##_test_any##suffix, T, Value, test_any, make)             \
  BELFRY_ON_SOME(nvshmem_##N##_test_some##suffix, T, Value, test_some, make)

#define BELFRY_WAIT(Result, name, T)                                            \
  BELFRY_NVSHMEM_CALL(Result, nvshmem_##name, (T * ivar, int cmp, T cmp_value), \
                      wait_until(ivar, BelfryApi::cmp(cmp), cmp_value))         \
  BELFRY_NVSHMEM_ON_STREAM(void, name, (T * ivar, int cmp, T cmp_value),        \
                           wait_until(ivar, BelfryApi::cmp(cmp), cmp_value))

#define BELFRY_WAITS(N, T)                                                       \
  BELFRY_WAIT(void, N##_wait_until, T)                                           \
  BELFRY_NVSHMEM_CALL(int, nvshmem_##N##_test, (T * ivar, int cmp, T cmp_value), \
                      test(ivar, BelfryApi::cmp(cmp), cmp_value))                \
  BELFRY_MANY_WAITS(N, T, , T, conditions)                                       \
  BELFRY_MANY_WAITS(N, T, _vector, T*, vector_conditions)

BELFRY_NVSHMEM_CALL(void, nvshmem_fence, (), fence())
BELFRY_NVSHMEM_CALL(void, nvshmem_quiet, (), quiet())
BELFRY_API_FUNCTION(void, nvshmemx_quiet_on_stream, (hipStream_t stream),
                    { BelfryApi::on(stream).quiet(); })

BELFRY_BARRIERS(barrier, barrier_all, barrier)
BELFRY_BARRIERS(team_sync, sync_all, sync)
#define nvshmem_sync nvshmem_team_sync  // NOLINT(readability-identifier-naming)

BELFRY_WAIT(std::uint64_t, signal_wait_until, std::uint64_t)
BELFRY_NVSHMEM_WAIT_TYPES(BELFRY_WAITS)

#undef BELFRY_BARRIERS
#undef BELFRY_WANTED
#undef BELFRY_ON_ALL
#undef BELFRY_ON_SOME
#undef BELFRY_MANY_WAITS
#undef BELFRY_WAIT
#undef BELFRY_WAITS

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::nvshmem
