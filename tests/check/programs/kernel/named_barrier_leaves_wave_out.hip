// The third wave reads what the first wrote, but only the second meets the first.
// check: -n 1 --wave 32 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* out) {
  __shared__ int tile[32];
  const unsigned wave = threadIdx.x / 32;
  const unsigned lane = threadIdx.x % 32;
  if (wave == 0) tile[lane] = 1;  // here
  if (wave < 2 || pe.fixed) __barrier_sync_count(1, pe.fixed ? 96 : 64);
  if (wave == 1) out[lane] = tile[lane];
  if (wave == 2) {
    for (int i = 0; i < 20; ++i) __builtin_amdgcn_s_sleep(1);
    out[32 + lane] = tile[31 - lane];  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<1, 96>>>(pe, on_device<int>(64));
  return finish();
}
