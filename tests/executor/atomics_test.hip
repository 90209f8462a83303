// The values that atomics give, in each of their spellings.
#include "tests/executor/support.hpp"

namespace atomics_test {
namespace {

struct Words {
  unsigned ring;
  unsigned long wide;
  float real;
  double precise;
  int* pointer;
  int row[4];
};

/// `order` and `scope` are not constants.
__global__ void use_scoped_builtins(Verdict* verdict, int* at, int order, int scope) {
  constexpr int highest = 0x7fff'ffff;
  __scoped_atomic_store_n(at, 12, __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM);
  EXPECT(__scoped_atomic_load_n(at, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) == 12);
  EXPECT(__scoped_atomic_fetch_add(at, 3, order, __MEMORY_SCOPE_WRKGRP) == 12);
  EXPECT(__scoped_atomic_fetch_sub(at, 1, order, __MEMORY_SCOPE_WVFRNT) == 15);
  EXPECT(__scoped_atomic_fetch_and(at, 7, order, __MEMORY_SCOPE_SINGLE) == 14);
  EXPECT(__scoped_atomic_fetch_or(at, 3, order, scope) == 6);
  EXPECT(__scoped_atomic_fetch_xor(at, 9, order, scope) == 7);
  EXPECT(__scoped_atomic_fetch_nand(at, 6, order, scope) == 14);
  EXPECT(__scoped_atomic_fetch_max(at, 2, order, scope) == ~6);
  EXPECT(__scoped_atomic_fetch_min(at, -5, order, scope) == 2);
  EXPECT(__scoped_atomic_exchange_n(at, highest, order, scope) == -5);

  EXPECT(__scoped_atomic_add_fetch(at, 1, order, scope) == -highest - 1);
  EXPECT(__scoped_atomic_sub_fetch(at, 1, order, scope) == highest);
  EXPECT(__scoped_atomic_and_fetch(at, 12, order, scope) == 12);
  EXPECT(__scoped_atomic_or_fetch(at, 5, order, scope) == 13);
  EXPECT(__scoped_atomic_xor_fetch(at, 3, order, scope) == 14);
  EXPECT(__scoped_atomic_nand_fetch(at, 3, order, scope) == ~2);
  EXPECT(__scoped_atomic_min_fetch(at, 4, order, scope) == ~2);
  EXPECT(__scoped_atomic_max_fetch(at, 4, order, scope) == 4);

  int seen = 3;
  int next = 8;
  EXPECT(!__scoped_atomic_compare_exchange_n(at, &seen, 9, false, order, __ATOMIC_RELAXED, scope));
  EXPECT(seen == 4);
  EXPECT(__scoped_atomic_compare_exchange(at, &seen, &next, false, order, __ATOMIC_RELAXED, scope));
  next = 20;
  __scoped_atomic_exchange(at, &next, &seen, order, scope);
  EXPECT(seen == 8);
  __scoped_atomic_thread_fence(order, scope);
  __scoped_atomic_load(at, &next, __ATOMIC_RELAXED, scope);
  __scoped_atomic_store(at, &seen, __ATOMIC_RELAXED, scope);
  EXPECT(next == 20 && *at == 8);
}

TEST_CASE("clang's scoped atomics take their order and scope at run time too") {
  const Buffer<Verdict> verdict;
  const Buffer<int> word;
  use_scoped_builtins<<<1, 1>>>(verdict.get(), word.get(), __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
  check_verdict(verdict);
}

__global__ void use_edge_values(Verdict* verdict, Words* at) {
  const float nan = __int_as_float(0x7fc0'0000);
  const float minus_zero = __uint_as_float(0x8000'0000U);
  at->real = nan;
  atomicMin(&at->real, 2.0F);
  EXPECT(atomicMin(&at->real, nan) == 2);
  EXPECT(atomicMax(&at->real, nan) == 2);
  EXPECT(atomicMin(&at->real, 0.0F) == 2);
  EXPECT(__float_as_uint(atomicMin(&at->real, minus_zero)) == 0);
  EXPECT(__float_as_uint(atomicMin(&at->real, 0.0F)) == 0x8000'0000U);
  EXPECT(__float_as_uint(atomicMax(&at->real, 0.0F)) == 0x8000'0000U);
  // A compare-and-swap compares bits.
  EXPECT(__float_as_uint(atomicCAS(&at->real, minus_zero, 1.0F)) == 0);
  EXPECT(atomicSub(&at->real, 1.5F) == 0 && at->real == -1.5F);
  atomicExch(&at->precise, static_cast<double>(nan));
  atomicMax_system(&at->precise, -3.0);
  EXPECT(at->precise == -3);

  at->ring = 9;
  EXPECT(atomicInc(&at->ring, 5U) == 9 && at->ring == 0);
  EXPECT(atomicDec(&at->ring, 5U) == 0 && at->ring == 5);
  EXPECT(__builtin_amdgcn_atomic_dec32(&at->ring, 3U, __ATOMIC_RELAXED, "agent") == 5);
  EXPECT(__builtin_amdgcn_atomic_inc32(&at->ring, 4U, __ATOMIC_RELAXED, "") == 3 && at->ring == 4);

  // An operand is converted to the type of the word before they are compared.
  const auto minus_one = static_cast<int>(at->ring) - 5;
  EXPECT(atomicMax(&at->wide, minus_one) == 0 && at->wide == ~0UL);

  at->pointer = at->row;
  __hip_atomic_fetch_add(&at->pointer, 3, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  EXPECT(at->pointer == at->row + 3);
  __scoped_atomic_fetch_sub(&at->pointer, 8, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  EXPECT(at->pointer == at->row + 1);
}

TEST_CASE("atomics treat NaN, signed zero, limits and pointers as on an AMD GPU") {
  const Buffer<Verdict> verdict;
  const Buffer<Words> words;
  use_edge_values<<<1, 1>>>(verdict.get(), words.get());
  check_verdict(verdict);
}

}  // namespace
}  // namespace atomics_test
