// A fast PE's kernel puts into an array that its peer is still loading with hipMemcpy. The twin has
// a barrier before the launch.
// check: -n 2 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* grid) {
  rocshmem_int_p(&grid[3], 7, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* grid = symmetric<int>(4);
  const int initial[4] = {1, 1, 1, 1};
  must(hipMemcpy(grid, initial, sizeof initial, hipMemcpyHostToDevice));  // here
  if (pe.fixed) settle();
  kernel<<<1, 1>>>(pe, grid);
  settle();
  expect(pe, grid[2] == 1 && grid[3] == 7);
  return finish();
}
