// The host changes the source of a put that it has only queued on a stream. The twin waits for the
// stream.
// check: -n 2 => race|buffer-in-use
#include "pair.hpp"

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* source = symmetric<int>();
  hipStream_t stream = new_stream();
  *source = 7;
  rocshmem_putmem_on_stream(inbox, source, sizeof(int), pe.next, stream);  // here
  if (pe.fixed) must(hipStreamSynchronize(stream));
  *source = 8;  // here
  settle();
  expect(pe, *inbox == 7);
  return finish();
}
