// The reader waits for one flag too few. The twin waits for both senders.
// check: -n 3 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* flags) {
  if (pe.me == 2) {
    rocshmem_int_wait_until_all(flags, pe.fixed ? 2 : 1, nullptr, ROCSHMEM_CMP_EQ, 1);
    expect(pe, inbox[0] == 7);
    expect(pe, inbox[1] == 7);  // here
  } else {
    rocshmem_int_p(&inbox[pe.me], 7, 2);  // here
    rocshmem_fence();
    rocshmem_int_atomic_inc(&flags[pe.me], 2);
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  int* flags = symmetric<int>(2);
  kernel<<<1, 1>>>(pe, inbox, flags);
  return finish();
}
