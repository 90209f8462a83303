// The flag follows a quiet on one entry of rocshmem_ctx_array, but the data went on another. The
// twin uses one entry for both.
// check: -n 2 => missing-order
#include "pair.hpp"

__global__ void kernel(Pe pe, int* data, int* flag) {
  if (pe.me == 0) {
    rocshmem_ctx_int_p(rocshmem_ctx_array[0], data, 5, 1);  // here
    rocshmem_ctx_quiet(rocshmem_ctx_array[pe.fixed ? 0 : 1]);
    rocshmem_int_p(flag, 1, 1);
  } else {
    rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 1);
    expect(pe, *data == 5);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* words = symmetric<int>(4);
  kernel<<<1, 1>>>(pe, words, words + 2);
  return finish();
}
