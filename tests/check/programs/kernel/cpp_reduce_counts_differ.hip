// Each PE reduces only as many elements as it has. In the twin all reduce the whole array.
// check: -n 2 => mismatch
#include <belfry/belfry.hpp>

#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, int* values) {
  const auto group = context.work_group();
  const std::size_t count = pe.fixed ? 4 : 4 - pe.me;
  values[threadIdx.x] = 3;
  belfry::reduce(group, belfry::Team::world(), values, values, count, belfry::op::Sum{});  // here
  expect(pe, values[3 - threadIdx.x] == 6);
}

int main(int argc, char** argv) {
  belfry::Runtime runtime;
  const Pe pe{asks_for_twin(argc, argv), runtime.my_pe(), 1 - runtime.my_pe()};
  kernel<<<1, 4>>>(pe, runtime.context(), runtime.allocate<int>(4));
  must(hipDeviceSynchronize());
  return 0;
}
