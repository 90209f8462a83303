// After waiting for any sender, the reader takes the first one's slot. The twin takes the slot that
// the wait names.
// check: -n 3 => race|weak-signal
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* flags) {
  if (pe.me == 2) {
    const std::size_t ready = rocshmem_int_wait_until_any(flags, 2, nullptr, ROCSHMEM_CMP_EQ, 1);
    expect(pe, inbox[pe.fixed ? ready : 0] == 7);  // here
  } else {
    rocshmem_int_p(&inbox[pe.me], 7, 2);  // here
    rocshmem_fence();
    rocshmem_int_atomic_set(&flags[pe.me], 1, 2);
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  int* flags = symmetric<int>(2);
  kernel<<<1, 1>>>(pe, inbox, flags);
  return finish();
}
