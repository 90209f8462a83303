// The host reads pinned memory that a copy on a stream is filling.
// check: -n 1 => race
#include "pair.hpp"

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* result = nullptr;
  must(hipHostMalloc(&result, sizeof *result));
  hipStream_t stream = new_stream();
  const int* zero = on_device<int>();
  must(hipMemcpyAsync(result, zero, sizeof *zero, hipMemcpyDeviceToHost, stream));  // here
  if (pe.fixed) must(hipStreamSynchronize(stream));
  expect(pe, *result == 0);  // here
  return finish();
}
