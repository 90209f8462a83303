// Two streams, and kernels that take turns on them. It compiles for every platform.
#pragma once

#include "tests/executor/support.hpp"

struct Step {
  int wait_for;
  int then_store;
};

static __global__ void take_step(int* word, Step step, Verdict* verdict) {
  const long long start = clock64();
  while (__hip_atomic_load(word, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) < step.wait_for &&
         clock64() - start < patience) {
    __builtin_amdgcn_s_sleep(1);
  }
  EXPECT(clock64() - start < patience);
  __hip_atomic_store(word, step.then_store, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
}

struct Streams {
  explicit Streams(unsigned flags) {
    REQUIRE(hipStreamCreateWithFlags(&first, flags) == hipSuccess);
    REQUIRE(hipStreamCreateWithFlags(&second, flags) == hipSuccess);
  }
  ~Streams() {
    CHECK(hipStreamDestroy(first) == hipSuccess);
    CHECK(hipStreamDestroy(second) == hipSuccess);
  }

  void step(hipStream_t stream, int wait_for, int then_store) const {
    take_step<<<1, 1, 0, stream>>>(word.get(), Step{wait_for, then_store}, verdict.get());
  }
  void set_word(int value) const { __atomic_store_n(word.get(), value, __ATOMIC_RELEASE); }

  hipStream_t first = nullptr;
  hipStream_t second = nullptr;
  Buffer<int> word{1, Buffer<int>::pinned};
  Buffer<Verdict> verdict;
};
