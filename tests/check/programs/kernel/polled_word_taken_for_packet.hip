// The data is its own flag, but only for the word that was polled. The twin polls each word, and
// then reads and clears it with plain accesses.
// check: -n 2 => memory-order|missing-order
// remedy: poll each word
#include "pair.hpp"

__global__ void kernel(Pe pe, long* inbox) {
  const long packet[2] = {5, 6};
  rocshmem_long_put(inbox, packet, 2, pe.next);  // here
  for (int i = 0; i < (pe.fixed ? 2 : 1); ++i) {
    while (static_cast<volatile long*>(inbox)[i] == 0) {
    }
  }
  expect(pe, inbox[1] == 6);  // here
  inbox[0] = 0;
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  kernel<<<1, 1>>>(pe, symmetric<long>(2));
  return finish();
}
