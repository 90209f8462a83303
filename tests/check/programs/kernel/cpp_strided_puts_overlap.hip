// Two blocks' strided puts start two elements apart with a stride of two. In the twin they start
// one apart and interleave.
// check: -n 2 => race
#include <belfry/belfry.hpp>
#include <belfry/strided.hpp>

#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, char* woven) {
  __shared__ char marks[4];
  marks[threadIdx.x] = static_cast<char>('a' + blockIdx.x);
  char* first = woven + blockIdx.x * (pe.fixed ? 1 : 2);
  __syncthreads();
  belfry::iput(context.work_group(), first, marks, 2, 1, 4, pe.next);  // here
}

int main(int argc, char** argv) {
  belfry::Runtime runtime;
  const Pe pe{asks_for_twin(argc, argv), runtime.my_pe(), 1 - runtime.my_pe()};
  auto* woven = runtime.allocate<char>(12);
  kernel<<<2, 4>>>(pe, runtime.context(), woven);
  must(hipDeviceSynchronize());
  runtime.context().barrier();
  expect(pe, std::memcmp(woven, "abababab", 8) == 0);
  return 0;
}
