// Block 0 sends what every block wrote, after a barrier of its own block only. The twin sends from
// the next kernel.
// check: -n 2 => race
#include "pair.hpp"

__device__ void send_parts(Pe pe, int* inbox, const int* parts) {
  rocshmem_int_put_wg(inbox, parts, 8, pe.next);  // here
}

__global__ void compute(Pe pe, int* inbox, int* parts) {
  parts[blockIdx.x * blockDim.x + threadIdx.x] = 7;  // here
  __syncthreads();
  if (!pe.fixed && blockIdx.x == 0) send_parts(pe, inbox, parts);
}

__global__ void send(Pe pe, int* inbox, const int* parts) { send_parts(pe, inbox, parts); }

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(8);
  int* parts = symmetric<int>(8);
  compute<<<2, 4>>>(pe, inbox, parts);
  if (pe.fixed) send<<<1, 4>>>(pe, inbox, parts);
  settle();
  expect(pe, inbox[7] == 7);
  return finish();
}
