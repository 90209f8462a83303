// The fence names another PE than the one that gets the data and the flag. The twin names that one.
// check: -n 3 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* inbox, int* flag) {
  if (pe.me == 0) {
    rocshmem_int_p(inbox, 7, 1);  // here
    rocshmem_fence(pe.fixed ? 1 : 2);
    rocshmem_int_p(flag, 1, 1);
  } else if (pe.me == 1) {
    while (!rocshmem_int_test(flag, ROCSHMEM_CMP_EQ, 1)) {
    }
    expect(pe, *inbox == 7);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  int* flag = symmetric<int>();
  kernel<<<1, 1>>>(pe, inbox, flag);
  return finish();
}
