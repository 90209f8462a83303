// The C++ library uses the last byte of a put that may be landing. In the twin the put is past it.
// check: -n 2 => race
#include "pair.hpp"

#define USES(bytes, right)                                                   \
  rocshmem_barrier_all();                                                    \
  if (pe.me == 0) rocshmem_putmem(inbox + (bytes) - !pe.fixed, zeros, 1, 1); \
  expect(pe, right)

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  char* inbox = symmetric<char>(8);
  const char zeros[4] = {};
  std::stringstream stream;
  USES(4, std::equal(inbox, inbox + 4, zeros));  // each
  USES(3, stream.write(inbox, 3).good());        // each
  USES(3, stream.read(inbox, 8).gcount() == 3);  // each
  return finish();
}
