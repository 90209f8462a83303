// A block passes on what it fetched through a relaxed atomic store. The twin's store is a release.
// check: -n 2 => memory-order
#include "pair.hpp"

__device__ int fetched;

__global__ void kernel(Pe pe, int* copy, const int* value) {
  if (blockIdx.x == 0) {
    rocshmem_int_get(copy, value, 1, pe.next);  // here
    if (pe.fixed) {
      __hip_atomic_store(&fetched, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    } else {
      __hip_atomic_store(&fetched, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);  // breaks
    }
  } else {
    while (__hip_atomic_load(&fetched, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) == 0) {
    }
    expect(pe, *copy == 5);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* copy = symmetric<int>();
  int* value = symmetric<int>();
  *value = 5;
  settle();
  kernel<<<2, 1>>>(pe, copy, value);
  return finish();
}
