// A batch's signal vouches for the batch's puts, not for the one before it. The twin makes that put
// a part of the batch.
// check: -n 2 => missing-order|weak-signal
#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, int* inbox, uint64_t* arrived) {
  if (pe.me == 0) {
    belfry::Batch<3> batch;
    if (pe.fixed) batch.p(inbox, 1);
    if (!pe.fixed) context.p(inbox, 1, 1);  // here
    batch.p(inbox + 1, 2).atomic_add(inbox + 2, 3);
    post_signal(context, batch, arrived, 1, belfry::SignalOp::set, 1);
  } else {
    context.wait_until(arrived, belfry::Cmp::eq, 1);
    expect(pe, inbox[1] == 2 && inbox[2] == 3);
    expect(pe, inbox[0] == 1);  // here
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(3);
  auto* arrived = symmetric<uint64_t>();
  kernel<<<1, 1>>>(pe, belfry::detail::default_context(), inbox, arrived);
  return finish();
}
