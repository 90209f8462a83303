// Both waves of a block put on a context that the first wave owns. The twin's work-group owns it.
// check: -n 2 --wave 32 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, int* inbox) {
  __shared__ belfry::Context owned;
  if (pe.fixed) {
    const belfry::Context made = context.work_group().create_owned().thread();
    if (threadIdx.x == 0) owned = made;
  } else if (threadIdx.x < 32) {
    const belfry::Context made = context.wave().create_owned().thread();
    if (threadIdx.x == 0) owned = made;
  }
  __syncthreads();
  const belfry::Context mine = owned;
  if (threadIdx.x % 32 == 0) mine.p(inbox + threadIdx.x / 32, 7, pe.next);  // here
  if (pe.fixed) mine.work_group().destroy();
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  kernel<<<1, 64>>>(pe, belfry::detail::default_context(), inbox);
  settle();
  expect(pe, inbox[0] == 7 && inbox[1] == 7);
  return finish();
}
