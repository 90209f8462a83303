// One block reads a counter with a get while another adds to it. The twin fetches it atomically.
// check: -n 2 => atomicity
#include "pair.hpp"

__global__ void kernel(Pe pe, long* counter) {
  if (blockIdx.x == 0) {
    rocshmem_long_atomic_fetch_add(counter, 1, pe.next);  // here
  } else if (pe.fixed) {
    expect(pe, rocshmem_long_atomic_fetch(counter, pe.next) <= 1);
  } else {
    expect(pe, rocshmem_long_g(counter, pe.next) <= 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  long* counter = symmetric<long>();
  kernel<<<2, 1>>>(pe, counter);
  settle();
  expect(pe, *counter == 1);
  return finish();
}
