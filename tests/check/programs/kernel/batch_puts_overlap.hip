// Two puts of one batch write the same word, and a batch does not order them. The twin's do not
// overlap.
// check: -n 2 => missing-order|race
#include "pair.hpp"

__global__ void kernel(Pe pe, belfry::Context context, int* inbox, uint64_t* arrived) {
  belfry::Batch<2> batch;
  batch.p(inbox, 1).p(inbox + (pe.fixed ? 1 : 0), 2);
  post_signal(context, batch, arrived, 1, belfry::SignalOp::set, pe.next);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(2);
  auto* arrived = symmetric<uint64_t>();
  kernel<<<1, 1>>>(pe, belfry::detail::default_context(), inbox, arrived);
  return finish();
}
