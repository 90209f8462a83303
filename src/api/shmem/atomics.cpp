// Atomics. The non-blocking forms that fetch are complete on return.
#include "src/api/shmem/define.hpp"

namespace belfry::shmem {
namespace {

template <class T>
using Word = hal::Unsigned<sizeof(T)>;

/// One copy for each width serves all the types of that width.
template <auto Method, class Target, class... Operands>
[[gnu::noinline]] auto on_word(shmem_ctx_t ctx, int pe, Target* word, Operands... operands) {
  return BELFRY_GUARDED((context_of(ctx).*Method)(word, operands..., pe));
}

[[gnu::noinline]] void refine(hal::WordUpdate::Type type, const void* result) {
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.refine(type, result); });
}

/// `result` is where a non-blocking form is to put the old value.
template <auto Method, class T, class... Operands>
auto atomic_into(const T* result, shmem_ctx_t ctx, int pe, const T* word, Operands... operands) {
  refine(hal::WordUpdate::type_of<T>, result);
  return on_word<Method>(ctx, pe, reinterpret_cast<Word<T>*>(const_cast<T*>(word)),
                         hal::bit_cast<Word<T>>(static_cast<T>(operands))...);
}

template <auto Method, class T, class... Operands>
auto atomic(shmem_ctx_t ctx, int pe, const T* word, Operands... operands) {
  return atomic_into<Method, T>(nullptr, ctx, pe, word, operands...);
}

template <auto Method, class T, class... Operands>
T fetching(shmem_ctx_t ctx, int pe, const T* word, Operands... operands) {
  return hal::bit_cast<T>(atomic<Method>(ctx, pe, word, operands...));
}

template <auto Method, class T, class... Operands>
void fetching_into(shmem_ctx_t ctx, T* fetch, int pe, const T* word, Operands... operands) {
  if (fetch == nullptr) end_job("the buffer for a non-blocking atomic's result is null");
  *fetch = hal::bit_cast<T>(atomic_into<Method, T>(fetch, ctx, pe, word, operands...));
}

}  // namespace

#define BELFRY_METHOD(name, T) &Context::name<Word<T>>

#define BELFRY_POSTED(name, T, method, parameters, ...) \
  BELFRY_DEFINE_PAIR(void, name, parameters, atomic<BELFRY_METHOD(method, T)>, pe, __VA_ARGS__)
#define BELFRY_FETCHING(name, T, method, parameters, ...)                                      \
  BELFRY_DEFINE_PAIR(T, name, parameters, fetching<BELFRY_METHOD(method, T)>, pe, __VA_ARGS__) \
  BELFRY_DEFINE_PAIR(void, name##_nbi, (T * fetch, BELFRY_SHMEM_UNWRAP parameters),            \
                     fetching_into<BELFRY_METHOD(method, T)>, fetch, pe, __VA_ARGS__)

#define BELFRY_UPDATE(op, N, T)                                                                 \
  BELFRY_POSTED(N##_atomic##op, T, atomic##op, (T * dest, T value, int pe), dest, value)        \
  BELFRY_FETCHING(N##_atomic_fetch##op, T, atomic_fetch##op, (T * dest, T value, int pe), dest, \
                  value)

#define BELFRY_EXTENDED(unused, N, T)                                                    \
  BELFRY_FETCHING(N##_atomic_fetch, T, atomic_fetch, (const T* source, int pe), source)  \
  BELFRY_POSTED(N##_atomic_set, T, atomic_set, (T * dest, T value, int pe), dest, value) \
  BELFRY_FETCHING(N##_atomic_swap, T, atomic_swap, (T * dest, T value, int pe), dest, value)

#define BELFRY_STANDARD(unused, N, T)                                                     \
  BELFRY_UPDATE(_add, N, T)                                                               \
  BELFRY_POSTED(N##_atomic_inc, T, atomic_add, (T * dest, int pe), dest, 1)               \
  BELFRY_FETCHING(N##_atomic_fetch_inc, T, atomic_fetch_add, (T * dest, int pe), dest, 1) \
  BELFRY_FETCHING(N##_atomic_compare_swap, T, atomic_compare_swap,                        \
                  (T * dest, T cond, T value, int pe), dest, cond, value)

#define BELFRY_OLD_EXTENDED(unused, N, T)                          \
  BELFRY_DEFINE(T, shmem##N##_fetch, (const T* source, int pe),    \
                pshmem##N##_atomic_fetch(source, pe))              \
  BELFRY_DEFINE(void, shmem##N##_set, (T * dest, T value, int pe), \
                pshmem##N##_atomic_set(dest, value, pe))           \
  BELFRY_DEFINE(T, shmem##N##_swap, (T * dest, T value, int pe),   \
                pshmem##N##_atomic_swap(dest, value, pe))

#define BELFRY_OLD_STANDARD(unused, N, T)                                                       \
  BELFRY_DEFINE(T, shmem##N##_cswap, (T * dest, T cond, T value, int pe),                       \
                pshmem##N##_atomic_compare_swap(dest, cond, value, pe))                         \
  BELFRY_DEFINE(T, shmem##N##_finc, (T * dest, int pe), pshmem##N##_atomic_fetch_inc(dest, pe)) \
  BELFRY_DEFINE(void, shmem##N##_inc, (T * dest, int pe), pshmem##N##_atomic_inc(dest, pe))     \
  BELFRY_DEFINE(T, shmem##N##_fadd, (T * dest, T value, int pe),                                \
                pshmem##N##_atomic_fetch_add(dest, value, pe))                                  \
  BELFRY_DEFINE(void, shmem##N##_add, (T * dest, T value, int pe),                              \
                pshmem##N##_atomic_add(dest, value, pe))

extern "C" {
BELFRY_SHMEM_EXTENDED_AMO_TYPES(BELFRY_EXTENDED, )
BELFRY_SHMEM_AMO_TYPES(BELFRY_STANDARD, )
BELFRY_SHMEM_BITWISE_AMO_TYPES(BELFRY_UPDATE, _and)
BELFRY_SHMEM_BITWISE_AMO_TYPES(BELFRY_UPDATE, _or)
BELFRY_SHMEM_BITWISE_AMO_TYPES(BELFRY_UPDATE, _xor)

BELFRY_SHMEM_EXTENDED_AMO_TYPES(BELFRY_OLD_EXTENDED, )
BELFRY_SHMEM_AMO_TYPES(BELFRY_OLD_STANDARD, )
BELFRY_DEFINE(long, shmem_swap, (long* dest, long value, int pe),
              pshmem_long_atomic_swap(dest, value, pe))
}

}  // namespace belfry::shmem
