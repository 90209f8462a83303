// rocSHMEM's names for waits, ordering and barriers.
#pragma once

#include <cstddef>

#include <rocshmem/detail/types.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_LOCAL_CALL(Result, name, parameters, call)                 \
  BELFRY_HD inline Result rocshmem_##name parameters {                    \
    return static_cast<Result>(::belfry::detail::default_context().call); \
  }

#define BELFRY_MANY_WAITS(N, T, suffix, Value, make)                                           \
  BELFRY_LOCAL_CALL(void, N##_wait_until_all##suffix,                                          \
                    (T * ivars, std::size_t n, const int* status, int cmp, Value val),         \
                    wait_until_all(::belfry::detail::make(ivars, n, status, cmp, val)))        \
  BELFRY_LOCAL_CALL(std::size_t, N##_wait_until_any##suffix,                                   \
                    (T * ivars, std::size_t n, const int* status, int cmp, Value val),         \
                    wait_until_any(::belfry::detail::make(ivars, n, status, cmp, val)))        \
  BELFRY_LOCAL_CALL(                                                                           \
      std::size_t, N##_wait_until_some##suffix,                                                \
      (T * ivars, std::size_t n, std::size_t* indices, const int* status, int cmp, Value val), \
      wait_until_some(::belfry::detail::make(ivars, n, status, cmp, val), indices))

#define BELFRY_WAITS(N, T)                                                 \
  BELFRY_LOCAL_CALL(void, N##_wait_until, (T * ivars, int cmp, T val),     \
                    wait_until(ivars, ::belfry::detail::to_cmp(cmp), val)) \
  BELFRY_LOCAL_CALL(int, N##_test, (T * ivars, int cmp, T val),            \
                    test(ivars, ::belfry::detail::to_cmp(cmp), val))       \
  BELFRY_MANY_WAITS(N, T, , T, conditions)                                 \
  BELFRY_MANY_WAITS(N, T, _vector, const T*, vector_conditions)

#define BELFRY_NULLARY_CALL(name, call)   \
  BELFRY_LOCAL_CALL(void, name, (), call) \
  BELFRY_HD inline void rocshmem_ctx_##name(rocshmem_ctx_t ctx) { detail::context_of(ctx).call; }

BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_WAITS)

BELFRY_NULLARY_CALL(fence, fence())
BELFRY_NULLARY_CALL(quiet, quiet())
BELFRY_ROCSHMEM_CALL(void, fence, (int pe), fence(pe))

BELFRY_LOCAL_CALL(void, barrier_all, (), barrier())
BELFRY_LOCAL_CALL(void, barrier_all_wave, (), wave().barrier())
BELFRY_LOCAL_CALL(void, barrier_all_wg, (), work_group().barrier())
BELFRY_NULLARY_CALL(wg_barrier_all, work_group().barrier())
BELFRY_LOCAL_CALL(void, sync_all, (), sync())
BELFRY_LOCAL_CALL(void, sync_all_wave, (), wave().sync())
BELFRY_LOCAL_CALL(void, sync_all_wg, (), work_group().sync())
BELFRY_NULLARY_CALL(wg_sync_all, work_group().sync())

#undef BELFRY_LOCAL_CALL
#undef BELFRY_MANY_WAITS
#undef BELFRY_WAITS
#undef BELFRY_NULLARY_CALL

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
