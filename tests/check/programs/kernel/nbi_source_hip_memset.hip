// A stream clears device memory that the kernel before it is still sending. The twin has a quiet on
// the stream between them.
// check: -n 2 => buffer-in-use
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* source) {
  *source = 7;
  rocshmem_int_put_nbi(inbox, source, 1, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* source = nullptr;
  must(hipMalloc(&source, sizeof(int)));
  hipStream_t stream = new_stream();
  kernel<<<1, 1, 0, stream>>>(pe, inbox, source);
  if (pe.fixed) rocshmem_quiet_on_stream(stream);
  must(hipMemsetAsync(source, 0, sizeof(int), stream));  // here
  settle();
  expect(pe, *inbox == 7);
  must(hipFree(source));
  return finish();
}
