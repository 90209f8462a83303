// Each PE's block names its own PE as the root. In the twin all name PE 0.
// check: -n 2 => mismatch
#include "pair.hpp"

__global__ void kernel(Pe pe, int* dest, const int* source) {
  const rocshmem_ctx_t context = ROCSHMEM_CTX_DEFAULT;
  const int root = pe.fixed ? 0 : pe.me;
  rocshmem_ctx_int_broadcast_wg(context, ROCSHMEM_TEAM_WORLD, dest, source, 1, root);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* dest = symmetric<int>();
  int* source = symmetric<int>();
  *source = pe.me + 5;
  kernel<<<1, 4>>>(pe, dest, source);
  settle();
  expect(pe, *dest == 5);
  return finish();
}
