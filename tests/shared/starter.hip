// An extension that starts and ends the job, and has no kernels.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

#pragma GCC visibility push(default)
extern "C" {

int start() {
  rocshmem_init();
  return rocshmem_my_pe();
}

void* allocate(int words) { return rocshmem_calloc(words, sizeof(int)); }

void meet() { rocshmem_barrier_all(); }

void stop() { rocshmem_finalize(); }
}
#pragma GCC visibility pop
