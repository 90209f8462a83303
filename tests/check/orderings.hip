// Does what orderings_test.cpp expects to be recorded, in that order, and prints its word's
// address.
#include <hip/hip_runtime.h>

#include <cstdio>

#include <belfry/runtime.hpp>

namespace {

__global__ void use_each_spelling(unsigned* word, int order) {
  __hip_atomic_store(word, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
  __scoped_atomic_load_n(word, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
  __atomic_store_n(word, 2, __ATOMIC_SEQ_CST);
  __scoped_atomic_exchange_n(word, 3, order, __MEMORY_SCOPE_WVFRNT);
  atomicAdd_block(word, 1);
  __threadfence();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#ifndef __clang_analyzer__
  asm volatile("st.release.sys.u32 [%0], 9; fence.sc.cta;" ::"l"(word));
  asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(order) : "l"(word));
  asm volatile(
      "flat_store_dword %0, 10 sc1\n buffer_wbl2 sc0 sc1\n s_waitcnt vmcnt(0)" ::"v"(word));
#endif
}

unsigned shared_word;

}  // namespace

int main() {
  const belfry::Runtime runtime;
  use_each_spelling<<<1, 1>>>(&shared_word, __ATOMIC_ACQ_REL);
  std::printf("%p", static_cast<void*>(&shared_word));
  return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}
