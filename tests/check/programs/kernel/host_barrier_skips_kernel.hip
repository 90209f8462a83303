// The host's barrier does not wait for a running kernel, whose result the peer then fetches. The
// twin waits for the stream first.
// check: -n 2 => race
#include "pair.hpp"

__global__ void compute(int* result) {
  *result = 7;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* result = symmetric<int>();
  hipStream_t stream = new_stream();
  compute<<<1, 1, 0, stream>>>(result);
  if (pe.fixed) must(hipStreamSynchronize(stream));
  rocshmem_barrier_all();
  expect(pe, rocshmem_int_g(result, pe.next) == 7);  // here
  return finish();
}
