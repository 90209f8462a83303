// Each wave packs a row and its first lane sends it, with only a wave barrier between. The code
// takes a wave to have 64 lanes; with 32, half of each row belongs to another wave. The twin uses
// warpSize.
// check: -n 2 --wave 32 => race
#include "pair.hpp"

constexpr int threads = 128;

__global__ void pack_and_send(Pe pe, int* inbox, const int* values) {
  __shared__ int rows[threads];
  const int width = pe.fixed ? warpSize : 64;
  const int id = static_cast<int>(threadIdx.x);
  const int lane = id % width;
  const int first = id - lane;

  const int packed = 2 * values[id];
  rows[id] = packed;  // here
  __syncwarp();
  if (lane == 0) {
    rocshmem_int_put(inbox + first, rows + first, width, pe.next);  // here
  }
}

__global__ void fill(int* values) { values[threadIdx.x] = static_cast<int>(threadIdx.x); }

__global__ void verify(Pe pe, const int* inbox) {
  expect(pe, inbox[threadIdx.x] == 2 * static_cast<int>(threadIdx.x));
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(threads);
  int* values = nullptr;
  must(hipMalloc(&values, threads * sizeof(int)));

  fill<<<1, threads>>>(values);
  pack_and_send<<<1, threads>>>(pe, inbox, values);
  settle();
  verify<<<1, threads>>>(pe, inbox);
  must(hipDeviceSynchronize());
  must(hipFree(values));
  return finish();
}
