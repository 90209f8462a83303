// rocSHMEM's names for waits, ordering and barriers.
#pragma once

#include <cstddef>
#include <cstdint>

#include <rocshmem/detail/fence.hpp>
#include <rocshmem/detail/generate.hpp>

namespace rocshmem {
inline namespace BELFRY_PLATFORM {

#define BELFRY_MANY_WAITS(N, T, suffix, Value, make)                                             \
  BELFRY_ROCSHMEM_PLAIN_CALL(void, N##_wait_until_all##suffix,                                   \
                             (T * ivars, std::size_t n, const int* status, int cmp, Value val),  \
                             wait_until_all(::belfry::detail::make(ivars, n, status, cmp, val))) \
  BELFRY_ROCSHMEM_PLAIN_CALL(std::size_t, N##_wait_until_any##suffix,                            \
                             (T * ivars, std::size_t n, const int* status, int cmp, Value val),  \
                             wait_until_any(::belfry::detail::make(ivars, n, status, cmp, val))) \
  BELFRY_ROCSHMEM_PLAIN_CALL(                                                                    \
      std::size_t, N##_wait_until_some##suffix,                                                  \
      (T * ivars, std::size_t n, std::size_t* indices, const int* status, int cmp, Value val),   \
      wait_until_some(::belfry::detail::make(ivars, n, status, cmp, val), indices))

#define BELFRY_WAITS(N, T)                                                          \
  BELFRY_ROCSHMEM_PLAIN_CALL(void, N##_wait_until, (T * ivars, int cmp, T val),     \
                             wait_until(ivars, ::belfry::detail::to_cmp(cmp), val)) \
  BELFRY_ROCSHMEM_PLAIN_CALL(int, N##_test, (T * ivars, int cmp, T val),            \
                             test(ivars, ::belfry::detail::to_cmp(cmp), val))       \
  BELFRY_MANY_WAITS(N, T, , T, conditions)                                          \
  BELFRY_MANY_WAITS(N, T, _vector, const T*, vector_conditions)

#define BELFRY_NULLARY_CALL(name, call)                                               \
  BELFRY_ROCSHMEM_PLAIN_CALL(void, name, (), call)                                    \
  BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_ctx_##name, (rocshmem_ctx_t ctx), \
                           { BelfryApi::context(ctx).call; })

#define BELFRY_WORLD_CALL(name, method)                                  \
  BELFRY_NULLARY_CALL(name, method(belfry::Team::world()))               \
  BELFRY_NULLARY_CALL(name##_wave, wave().method(belfry::Team::world())) \
  BELFRY_NULLARY_CALL(name##_wg, work_group().method(belfry::Team::world()))

BELFRY_ROCSHMEM_RMA_TYPES(BELFRY_WAITS)
BELFRY_ROCSHMEM_PLAIN_CALL(std::uint64_t, signal_wait_until,
                           (std::uint64_t* sig_addr, int cmp, std::uint64_t value),
                           wait_until(sig_addr, ::belfry::detail::to_cmp(cmp), value))

/// These two are function objects, so that `auto& f = rocshmem_fence` is valid.
BELFRY_ROCSHMEM_OBJECT detail::Fence<> rocshmem_fence{};
BELFRY_ROCSHMEM_OBJECT detail::Fence<rocshmem_ctx_t> rocshmem_ctx_fence{};
BELFRY_NULLARY_CALL(quiet, quiet())

BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_ctx_pe_quiet,
                         (rocshmem_ctx_t ctx, const int* pes, std::size_t npes),
                         { belfry::detail::quiet_each(BelfryApi::context(ctx), pes, npes); })
BELFRY_ROCSHMEM_FUNCTION(BELFRY_HD void, rocshmem_pe_quiet, (const int* pes, std::size_t npes),
                         { belfry::detail::quiet_each(BelfryApi::context(), pes, npes); })

BELFRY_INLINE void rocshmem_threadfence_system() { belfry::hal::complete_stores(); }
BELFRY_INLINE void rocshmem_ctx_threadfence_system(rocshmem_ctx_t /*ctx*/) {
  belfry::hal::complete_stores();
}

BELFRY_WORLD_CALL(barrier_all, barrier)
BELFRY_WORLD_CALL(sync_all, sync)
BELFRY_NULLARY_CALL(wg_barrier_all, work_group().barrier(belfry::Team::world()))
BELFRY_NULLARY_CALL(wg_sync_all, work_group().sync(belfry::Team::world()))
BELFRY_ROCSHMEM_PLAIN_CALL(void, barrier, (), barrier())
BELFRY_ROCSHMEM_PLAIN_CALL(void, barrier_wave, (), wave().barrier())
BELFRY_ROCSHMEM_PLAIN_CALL(void, barrier_wg, (), work_group().barrier())

#undef BELFRY_MANY_WAITS
#undef BELFRY_WAITS
#undef BELFRY_NULLARY_CALL
#undef BELFRY_WORLD_CALL

}  // namespace BELFRY_PLATFORM
}  // namespace rocshmem
