// Every thread writes and fences, thread 0 counts its block, and the last block sends it all. The
// block barrier between the fence and the count is missing. The twin has it.
// check: -n 2 => race
#include "pair.hpp"

constexpr unsigned blocks = 3;
constexpr unsigned threads = 4;

__global__ void kernel(Pe pe, int* inbox, int* results, unsigned* done) {
  results[blockIdx.x * threads + threadIdx.x] = 7;  // here
  __threadfence();
  if (pe.fixed) __syncthreads();
  if (threadIdx.x == 0 && atomicAdd(done, 1U) == blocks - 1) {
    __threadfence();
    rocshmem_int_put(inbox, results, std::size_t{blocks} * threads, pe.next);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(std::size_t{blocks} * threads);
  int* results = symmetric<int>(std::size_t{blocks} * threads);
  kernel<<<blocks, threads>>>(pe, inbox, results, symmetric<unsigned>());
  settle();
  expect(pe, inbox[blocks * threads - 1] == 7);
  return finish();
}
