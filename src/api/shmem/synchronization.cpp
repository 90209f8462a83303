// Waits, tests, ordering and locks.
#include <belfry/lock.hpp>

#include "src/api/shmem/define.hpp"

namespace belfry::shmem {
namespace {

/// A Context's wait or test. The typedefs of a type share its copy.
template <auto Method, class... Arguments>
[[gnu::noinline]] auto watch(Arguments... arguments) {
  return BELFRY_GUARDED((default_context().*Method)(arguments...));
}

[[gnu::noinline]] Cmp comparison(int cmp) { return BELFRY_GUARDED(detail::to_cmp(cmp)); }

template <class T>
Conditions<T> conditions(const T* words, std::size_t count, const int* status, int cmp, T value) {
  return {words, count, comparison(cmp), value, nullptr, status};
}

template <class T>
Conditions<T> conditions(const T* words, std::size_t count, const int* status, int cmp,
                         const T* values) {
  return {words, count, comparison(cmp), T{}, values, status};
}

void quiet_pes(shmem_ctx_t ctx, const int* pes, std::size_t count) {
  if (ctx == SHMEM_CTX_INVALID || count == 0) return;
  if (pes == nullptr)
    end_job("shmem_pe_quiet was given no array of PEs; give one, or a count of 0");
  BELFRY_GUARDED(detail::quiet_each(context_of(ctx), pes, count));
}

}  // namespace

#define BELFRY_ON_SET(All, name, suffix, method, T, Value, value)                                \
  BELFRY_DEFINE(All, name##_all##suffix,                                                         \
                (T * ivars, size_t nelems, const int* status, int cmp, Value value),             \
                watch<&Context::method##_all<T>>(conditions(ivars, nelems, status, cmp, value))) \
  BELFRY_DEFINE(size_t, name##_any##suffix,                                                      \
                (T * ivars, size_t nelems, const int* status, int cmp, Value value),             \
                watch<&Context::method##_any<T>>(conditions(ivars, nelems, status, cmp, value))) \
  BELFRY_DEFINE(                                                                                 \
      size_t, name##_some##suffix,                                                               \
      (T * ivars, size_t nelems, size_t* indices, const int* status, int cmp, Value value),      \
      watch<&Context::method##_some<T>>(conditions(ivars, nelems, status, cmp, value), indices))

#define BELFRY_WATCH(Result, name, method, T)                                                      \
  BELFRY_DEFINE(Result, name, (T * ivar, int cmp, T cmp_value),                                    \
                static_cast<Result>(watch<&Context::method<T>>(ivar, comparison(cmp), cmp_value))) \
  BELFRY_ON_SET(Result, name, , method, T, T, cmp_value)                                           \
  BELFRY_ON_SET(Result, name, _vector, method, T, const T*, cmp_values)

#define BELFRY_TYPED_WAITS(unused, N, T)                        \
  BELFRY_WATCH(void, shmem##N##_wait_until, wait_until, T)      \
  BELFRY_WATCH(int, shmem##N##_test, test, T)                   \
  BELFRY_DEFINE(void, shmem##N##_wait, (T * ivar, T cmp_value), \
                pshmem##N##_wait_until(ivar, SHMEM_CMP_NE, cmp_value))

extern "C" {
BELFRY_SHMEM_WAIT_TYPES(BELFRY_TYPED_WAITS, )
BELFRY_DEFINE(void, shmem_wait, (long* ivar, long cmp_value), pshmem_long_wait(ivar, cmp_value))
BELFRY_DEFINE(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value),
              pshmem_long_wait_until(ivar, cmp, cmp_value))

BELFRY_DEFINE(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr),
              watch<&Context::signal_fetch>(sig_addr))
BELFRY_DEFINE(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value),
              watch<&Context::wait_until<uint64_t>>(sig_addr, comparison(cmp), cmp_value))

BELFRY_DEFINE(void, shmem_ctx_fence, (shmem_ctx_t ctx),
              ctx == SHMEM_CTX_INVALID ? void() : BELFRY_GUARDED(context_of(ctx).fence()))
BELFRY_DEFINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx),
              ctx == SHMEM_CTX_INVALID ? void() : BELFRY_GUARDED(context_of(ctx).quiet()))
BELFRY_DEFINE(void, shmem_fence, (), pshmem_ctx_fence(SHMEM_CTX_DEFAULT))
BELFRY_DEFINE(void, shmem_quiet, (), pshmem_ctx_quiet(SHMEM_CTX_DEFAULT))
BELFRY_DEFINE_PAIR(void, _pe_quiet, (const int* target_pes, size_t npes), quiet_pes, target_pes,
                   npes)

BELFRY_DEFINE(void, shmem_set_lock, (long* lock), BELFRY_GUARDED(set_lock(default_context(), lock)))
BELFRY_DEFINE(int, shmem_test_lock, (long* lock),
              BELFRY_GUARDED(!try_lock(default_context(), lock)))
BELFRY_DEFINE(void, shmem_clear_lock, (long* lock),
              BELFRY_GUARDED(clear_lock(default_context(), lock)))

// Caches are coherent.
BELFRY_DEFINE(void, shmem_clear_cache_inv, (), void())
BELFRY_DEFINE(void, shmem_set_cache_inv, (), void())
BELFRY_DEFINE(void, shmem_clear_cache_line_inv, (void*), void())
BELFRY_DEFINE(void, shmem_set_cache_line_inv, (void*), void())
BELFRY_DEFINE(void, shmem_udcflush, (), void())
BELFRY_DEFINE(void, shmem_udcflush_line, (void*), void())
}

}  // namespace belfry::shmem
