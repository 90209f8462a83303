// A kernel under many seeds, in an ordinary doctest case:
//
//   belfry cc -O1 seed_test.hip -o seed_test && ./seed_test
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

__global__ void pass_on(belfry::Context context, Mailbox* box, bool with_fence) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  context.p(&box->data, 42L, next);
  if (with_fence) context.fence();
  context.p(&box->flag, 1L, next);
  context.wait_until(&box->flag, belfry::Cmp::eq, 1L);
  box->received = box->data;
}

belfry::SeedSearch search(bool with_fence) {
  return belfry::search_seeds(4, 100, [&](belfry::Runtime& runtime) {
    auto* box = runtime.allocate<Mailbox>(1);
    pass_on<<<1, 1>>>(runtime.context(), box, with_fence);
    return hipDeviceSynchronize() == hipSuccess && box->received == 42;
  });
}

}  // namespace

TEST_CASE("with a fence, the data is there when the flag is") { CHECK(search(true)); }

TEST_CASE("without one, some seed delivers the flag first") {
  const belfry::SeedSearch found = search(false);
  MESSAGE(found);
  CHECK_FALSE(found);
}
