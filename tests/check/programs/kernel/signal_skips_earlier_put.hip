// A wave's signal vouches for its own call's data, not for the scales put before it. The twin
// fences between them.
// check: -n 2 --wave 32 => missing-order|weak-signal
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, const int* source, uint64_t* arrived) {
  if (pe.me == 0) {
    rocshmem_int_put_nbi_wave(inbox, source, 4, 1);  // here
    __syncwarp();
    if (pe.fixed && threadIdx.x == 0) rocshmem_fence();
    __syncwarp();
    rocshmem_int_put_signal_wave(inbox + 4, source + 4, 4, arrived, 1, ROCSHMEM_SIGNAL_SET, 1);
  } else {
    while (rocshmem_signal_fetch_wave(arrived) == 0) {
    }
    expect(pe, inbox[7] == 7);
    expect(pe, inbox[3] == 3);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(8);
  int* source = symmetric<int>(8);
  auto* arrived = symmetric<uint64_t>();
  for (int i = 0; i < 8; ++i) source[i] = i;
  kernel<<<1, 32>>>(pe, inbox, source, arrived);
  return finish();
}
