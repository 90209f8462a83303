// The host copies out device memory that a finished kernel's get may still be filling. In the twin
// the kernel calls quiet.
// check: -n 2 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, int* landing, const int* values) {
  rocshmem_int_get_nbi(landing, values, 4, pe.next);  // here
  if (pe.fixed) rocshmem_quiet();
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* values = symmetric<int>(4);
  values[2] = 5;
  int* landing = nullptr;
  must(hipMalloc(&landing, 4 * sizeof(int)));
  settle();
  kernel<<<1, 1>>>(pe, landing, values);
  int copy[4] = {};
  must(hipMemcpy(copy, landing, sizeof copy, hipMemcpyDeviceToHost));  // here
  expect(pe, copy[2] == 5);
  settle();
  must(hipFree(landing));
  return finish();
}
