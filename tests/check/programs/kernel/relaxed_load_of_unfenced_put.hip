// A helper waits for a flag, and reads the data with a relaxed atomic load. The flag may overtake
// the data. The twin has a fence between them.
// check: -n 2 => missing-order
#include "pair.hpp"

__device__ int receive(int* data, int* flag) {
  while (__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
  }
  return __hip_atomic_load(data, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);  // here
}

__global__ void exchange(Pe pe, int* data, int* flag) {
  rocshmem_int_p(data, 7, pe.next);  // here
  if (pe.fixed) rocshmem_fence();
  rocshmem_int_p(flag, 1, pe.next);  // breaks
  expect(pe, receive(data, flag) == 7);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* data = symmetric<int>();
  exchange<<<1, 1>>>(pe, data, symmetric<int>());
  return finish();
}
