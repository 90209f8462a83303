// Reductions and scans. They need no work array, and a mistake ends the job.
#include "src/api/shmem/members.hpp"

namespace belfry::shmem {
namespace {

template <class Op, class Members, class T>
[[gnu::noinline]] int reduction(Members members, T* dest, const T* source, std::size_t count) {
  BELFRY_GUARDED(reduce(default_context(), members, dest, source, count, Op{}));
  return 0;
}

template <class T>
[[gnu::noinline]] int inclusive_sum(Team team, T* dest, const T* source, std::size_t count) {
  BELFRY_GUARDED(inscan(default_context(), team, dest, source, count, op::Sum{}));
  return 0;
}

template <class T>
[[gnu::noinline]] int exclusive_sum(Team team, T* dest, const T* source, std::size_t count) {
  BELFRY_GUARDED(exscan(default_context(), team, dest, source, count, op::Sum{}, T{}));
  return 0;
}

}  // namespace

#define BELFRY_SCAN(name, T, worker)                                                      \
  BELFRY_DEFINE(int, name, (shmem_team_t team, T * dest, const T* source, size_t nelems), \
                worker(team_of(team), dest, source, nelems))

#define BELFRY_REDUCTION(name, T, Op)                                                     \
  BELFRY_DEFINE(int, name##_reduce,                                                       \
                (shmem_team_t team, T * dest, const T* source, size_t nreduce),           \
                reduction<op::Op>(team_of(team), dest, source, nreduce))                  \
  BELFRY_DEFINE(void, name##_to_all,                                                      \
                (T * dest, const T* source, int nreduce, int pe_start, int log_pe_stride, \
                 int pe_size, T*, long* psync),                                           \
                static_cast<void>(reduction<op::Op>(BELFRY_ACTIVE_SET, dest, source, nreduce)))

#define BELFRY_BITWISE(unused, N, T)       \
  BELFRY_REDUCTION(shmem##N##_and, T, And) \
  BELFRY_REDUCTION(shmem##N##_or, T, Or)   \
  BELFRY_REDUCTION(shmem##N##_xor, T, Xor)
#define BELFRY_ORDER(unused, N, T)         \
  BELFRY_REDUCTION(shmem##N##_max, T, Max) \
  BELFRY_REDUCTION(shmem##N##_min, T, Min)
#define BELFRY_ARITHMETIC(unused, N, T)                \
  BELFRY_REDUCTION(shmem##N##_sum, T, Sum)             \
  BELFRY_REDUCTION(shmem##N##_prod, T, Product)        \
  BELFRY_SCAN(shmem##N##_sum_inscan, T, inclusive_sum) \
  BELFRY_SCAN(shmem##N##_sum_exscan, T, exclusive_sum)

extern "C" {
BELFRY_SHMEM_INTEGER_TYPES(BELFRY_BITWISE, )
BELFRY_SHMEM_RMA_TYPES(BELFRY_ORDER, )
BELFRY_SHMEM_ARITHMETIC_TYPES(BELFRY_ARITHMETIC, )
}

}  // namespace belfry::shmem
