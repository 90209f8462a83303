// A kernel under many seeds, in an ordinary doctest case:
//
//   belfry cc -O1 seed_test.hip -o seed_test && ./seed_test
//
// Build it with -DFORGET_FENCE to see a failing seed, and with --check to have the mistake named.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <belfry/testing.hpp>

namespace {

struct Mailbox {
  long data;
  long flag;
  long received;
};

__global__ void pass_on(belfry::Context context, Mailbox* box) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  context.p(&box->data, 42L, next);
#ifndef FORGET_FENCE
  context.fence();
#endif
  context.p(&box->flag, 1L, next);
  context.wait_until(&box->flag, belfry::Cmp::eq, 1L);
  box->received = box->data;
}

}  // namespace

TEST_CASE("the data is there when the flag is") {
  CHECK(belfry::search_seeds(4, 100, [](belfry::Runtime& runtime) {
    auto* box = runtime.allocate<Mailbox>(1);
    pass_on<<<1, 1>>>(runtime.context(), box);
    return hipDeviceSynchronize() == hipSuccess && box->received == 42;
  }));
}
