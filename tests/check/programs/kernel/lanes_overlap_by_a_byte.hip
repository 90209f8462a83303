// Each lane puts four bytes into a slot of three. The twin puts three.
// check: -n 2 => race|missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, char* inbox) {
  const char pixel[4] = {'r', 'g', 'b', 'a'};
  rocshmem_putmem(inbox + 3 * threadIdx.x, pixel, pe.fixed ? 3 : 4, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  char* inbox = symmetric<char>(10);
  kernel<<<1, 3>>>(pe, inbox);
  settle();
  expect(pe, std::strcmp(inbox, "rgbrgbrgb") == 0);
  return finish();
}
