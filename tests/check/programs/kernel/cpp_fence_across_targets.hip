// A fence orders puts to each PE separately, so PE 2's signal says nothing of the data sent to PE
// 1. The twin quiets PE 1.
// check: -n 3 => missing-order
#include <belfry/belfry.hpp>

#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, int* data, uint64_t* ready) {
  const auto wave = context.wave();
  if (pe.me == 0) {
    wave.p(data, 7, 1);  // here
    if (pe.fixed) {
      wave.quiet(1);
    } else {
      wave.fence();
    }
    wave.signal(ready, 1, belfry::SignalOp::set, 2);
  } else if (pe.me == 2) {
    wave.wait_until(ready, belfry::Cmp::eq, 1);
    expect(pe, context.g(data, 1) == 7);  // here
  }
}

int main(int argc, char** argv) {
  belfry::Runtime runtime;
  const Pe pe{asks_for_twin(argc, argv), runtime.my_pe(), (runtime.my_pe() + 1) % 3};
  auto* data = runtime.allocate<int>(1);
  auto* ready = runtime.allocate<uint64_t>(1);
  *ready = 0;
  runtime.context().barrier();
  kernel<<<1, 4>>>(pe, runtime.context(), data, ready);
  must(hipDeviceSynchronize());
  return 0;
}
