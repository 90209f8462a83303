// The host waits for an event that was recorded before the kernel whose get it reads. The twin
// records it after.
// check: -n 2 => race
#include "pair.hpp"

__global__ void fetch(Pe pe, int* copy, const int* value) {
  rocshmem_int_get(copy, value, 1, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* copy = symmetric<int>();
  int* value = symmetric<int>();
  *value = 5;
  settle();
  hipStream_t stream = new_stream();
  hipEvent_t fetched = nullptr;
  must(hipEventCreate(&fetched));
  if (!pe.fixed) must(hipEventRecord(fetched, stream));
  fetch<<<1, 1, 0, stream>>>(pe, copy, value);
  if (pe.fixed) must(hipEventRecord(fetched, stream));
  must(hipEventSynchronize(fetched));
  expect(pe, *copy == 5);  // here
  return finish();
}
