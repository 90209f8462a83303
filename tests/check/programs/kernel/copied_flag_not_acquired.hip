// A stream copies data and then a flag for a running kernel, which does not fence after its poll.
// check: -n 1 => memory-order
#include "pair.hpp"

__global__ void kernel(Pe pe, const int* data, const volatile int* flag) {
  while (*flag == 0) {
  }
  if (pe.fixed) __threadfence_system();
  expect(pe, data[3] != 0);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* data = on_device<int>(4);
  int* flag = on_device<int>();
  kernel<<<1, 1, 0, new_stream()>>>(pe, data, flag);
  hipStream_t copies = new_stream();
  must(hipMemsetAsync(data, 1, 4 * sizeof *data, copies));  // here
  must(hipMemsetAsync(flag, 1, sizeof *flag, copies));
  return finish();
}
