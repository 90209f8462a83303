// Blocks write a shared word just after they have cleared its lock. The twin writes it before.
// check: -n 2 => race|missing-order
#include <belfry/belfry.hpp>
#include <belfry/lock.hpp>

#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, long* lock, int* owner) {
  const auto group = context.work_group();
  belfry::set_lock(group, lock);
  if (!pe.fixed) belfry::clear_lock(group, lock);
  group.p(owner, pe.me + 1, 0);  // here
  if (pe.fixed) belfry::clear_lock(group, lock);
}

int main(int argc, char** argv) {
  belfry::Runtime runtime;
  const Pe pe{asks_for_twin(argc, argv), runtime.my_pe(), 1 - runtime.my_pe()};
  auto* lock = runtime.allocate<long>(1);
  auto* owner = runtime.allocate<int>(1);
  *lock = 0;
  *owner = 0;
  runtime.context().barrier();
  kernel<<<2, 4>>>(pe, runtime.context(), lock, owner);
  must(hipDeviceSynchronize());
  runtime.context().barrier();
  if (pe.me == 0) expect(pe, *owner != 0);
  return 0;
}
