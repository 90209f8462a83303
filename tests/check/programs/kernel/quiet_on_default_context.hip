// A block fetches into a device variable on its own context and quiets the default one. The twin
// quiets its own.
// memory: `quiet_on_default_context::landing`
// check: -n 2 => buffer-in-use
#include "pair.hpp"

__device__ int landing[4];

__global__ void kernel(Pe pe, const int* values) {
  __shared__ rocshmem_ctx_t context;
  rocshmem_wg_ctx_create(0, &context);
  const rocshmem_ctx_t own = context;
  rocshmem_ctx_int_get_nbi_wg(own, landing, values, 4, pe.next);  // here
  __syncthreads();
  if (threadIdx.x == 0) rocshmem_ctx_quiet(pe.fixed ? own : ROCSHMEM_CTX_DEFAULT);
  __syncthreads();
  expect(pe, landing[threadIdx.x] == 5);  // here
  __syncthreads();
  rocshmem_wg_ctx_destroy(&context);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* values = symmetric<int>(4);
  for (int i = 0; i < 4; ++i) values[i] = 5;
  settle();
  kernel<<<1, 4>>>(pe, values);
  return finish();
}
