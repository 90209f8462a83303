#include <hip/hip_runtime.h>

#include <algorithm>
#include <set>

#include <belfry/testing.hpp>

#include "tests/seeded/support.hpp"

namespace belfry::test::seeds_test {
namespace {

constexpr unsigned words = 32;

struct Mailbox {
  std::uint64_t source[words];
  std::uint64_t data[words];
  std::uint64_t flag;
  bool right;
};

enum class Mistake : std::uint8_t { no_fence, early_reuse, polled_payload };

BELFRY_HD void send_and_receive(Context context, Mailbox* box, Mistake mistake, bool corrected) {
  const int next = (context.my_pe() + 1) % context.n_pes();
  for (std::uint64_t& word : box->source) word = 42;
  context.put_nbi(box->data, box->source, words, next);
  if (mistake == Mistake::early_reuse) {
    // A fence is not enough.
    corrected ? context.quiet() : context.fence();
    for (std::uint64_t& word : box->source) word = 0;
  }
  if (corrected) context.fence();
  context.p(&box->flag, 1, next);
  if (mistake == Mistake::polled_payload && !corrected) {
    context.wait_until(&box->data[words - 1], Cmp::eq, 42);
  } else {
    context.wait_until(&box->flag, Cmp::eq, 1);
  }
  box->right = true;
  for (const std::uint64_t word : box->data) box->right = box->right && word == 42;
}

__global__ void kernel(Context context, Mailbox* box, Mistake mistake, bool corrected) {
  send_and_receive(context, box, mistake, corrected);
}

__global__ void wait_in_kernel(Context context, int* flag) {
  if (threadIdx.x % 2 == 0) context.wait_until(flag, Cmp::eq, 1);
  __syncthreads();
}

BELFRY_HD void test_for_a_while(Context context, int* flag) {
  for (int i = 0; i < 2000 && !context.test(flag, Cmp::eq, 1); ++i) {
  }
}

/// The last block to start works for long, and then ends the wait of the others.
__global__ void work_then_signal(Context context, int* flag) {
  if (blockIdx.x + 1 == gridDim.x && threadIdx.x == 0) {
    test_for_a_while(context, flag);
    volatile int count = 0;
    while (count < 2'000'000) count = count + 1;
    context.p(flag, 1, context.my_pe());
  }
  context.wait_until(flag, Cmp::eq, 1);
}

SeedSearch search(std::uint64_t seeds, Mistake mistake, bool corrected, bool in_kernel,
                  const Settings& settings = small_settings()) {
  const auto body = [&](Runtime& runtime) {
    auto* box = runtime.allocate<Mailbox>(1);
    if (in_kernel) {
      kernel<<<1, 1>>>(runtime.context(), box, mistake, corrected);
    } else {
      send_and_receive(runtime.context(), box, mistake, corrected);
    }
    return hipDeviceSynchronize() == hipSuccess && box->right;
  };
  return search_seeds(2, seeds, body, settings);
}

/// The traffic in the order in which it happened, with no times.
std::string order_of(const std::string& trace) {
  using sim::trace::Kind;
  std::vector<std::byte> order;
  const auto verdict = replay(trace, [&](sim::trace::Record record) {
    record.nanoseconds = 0;
    if (record.kind >= Kind::doorbell && record.kind <= Kind::completion) encode(record, order);
  });
  REQUIRE(verdict.difference.value_or("").empty());
  REQUIRE(verdict.unfinished == 0);
  return {reinterpret_cast<const char*>(order.data()), order.size()};
}

}  // namespace

TEST_CASE("a seed gives the same trace twice, and other seeds give other orders") {
  const ScratchDirectory scratch;
  const std::uint64_t seeds = seed_count(100, 1000);
  std::set<std::string> orders;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Settings settings = small_settings();
    settings.seed = seed;
    settings.trace = scratch.path() + "/trace";
    REQUIRE(run_exchange(3, settings).empty());
    const std::string first = read_file(settings.trace);
    REQUIRE(run_exchange(3, settings).empty());
    REQUIRE((read_file(settings.trace) == first));
    orders.insert(order_of(first));
  }
  MESSAGE(seeds, " seeds gave ", orders.size(), " orders");
  CHECK(orders.size() >= seeds * 9 / 10);
}

TEST_CASE(
    "each ordering mistake gives wrong data within 100 seeds, and its correction never does") {
  for (const Mistake mistake : {Mistake::no_fence, Mistake::early_reuse, Mistake::polled_payload}) {
    for (const bool in_kernel : {false, true}) {
      CAPTURE(mistake);
      CAPTURE(in_kernel);
      // A fence that waits frees the source too.
      Settings settings = small_settings();
      settings.queue_order = mistake == Mistake::early_reuse;
      const SeedSearch wrong = search(100, mistake, false, in_kernel, settings);
      MESSAGE(wrong);
      CHECK(wrong.cause.ends_with("returned false"));
      // The corrected code for a polled payload is that for a missing fence.
      if (mistake == Mistake::polled_payload) continue;
      const SeedSearch right = search(seed_count(150, 10'000), mistake, true, in_kernel, settings);
      MESSAGE(right);
      CHECK(right);
    }
  }
}

TEST_CASE("in queue order a flag stays behind its data, but a source is still read late") {
  Settings settings = small_settings();
  settings.queue_order = true;
  CHECK(search(100, Mistake::no_fence, false, true, settings));
  CHECK_FALSE(search(100, Mistake::early_reuse, false, true, settings));
  CHECK_FALSE(search(100, Mistake::polled_payload, false, true, settings));
}

TEST_CASE("seeds reach overtaking and shuffled packets, on each transport and path") {
  for (const Transport transport : {Transport::rc, Transport::dc}) {
    for (const bool packets_only : {false, true}) {
      sim::Marks marks;
      for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Settings settings = small_settings();
        settings.transport = transport;
        Cluster cluster(3, settings, {.audit = true, .packets_only = packets_only, .seed = seed});
        cluster.run(exchange);
        marks += cluster.marks(0);
      }
      CHECK(marks.overtakes > 0);
      CHECK(marks.shuffled_packets > 0);
      CHECK((marks.packets > 0) == packets_only);
    }
  }
}

TEST_CASE("a search reports the failing seed, which then fails alone") {
  const SeedSearch found = search(100, Mistake::no_fence, false, false);
  REQUIRE(found.failing_seed);
  const std::string seed = std::to_string(*found.failing_seed);
  CHECK(found.seeds_run == *found.failing_seed);
  CHECK(contains((std::ostringstream() << found).str(), "BELFRY_SEED=" + seed));
  setenv("BELFRY_SEED", seed.c_str(), 1);
  const SeedSearch alone = search(100, Mistake::no_fence, false, false);
  unsetenv("BELFRY_SEED");
  CHECK(alone.seeds_run == 1);
  CHECK(alone.failing_seed == found.failing_seed);
}

TEST_CASE("a search refuses arguments with which it could test nothing") {
  CHECK_THROWS_AS(search_seeds(2, 0, [](Runtime&) {}), Error);
  CHECK_THROWS_AS(search_seeds(0, 10, [](Runtime&) {}), Error);
}

TEST_CASE("a wait that nobody will end is a hang, and names the waiter") {
  const auto body = [](Runtime& runtime) {
    auto* flag = runtime.allocate<int>(1);
    if (runtime.my_pe() == 1) runtime.context().wait_until(flag, Cmp::eq, 1);
  };
  const SeedSearch found = search_seeds(2, 1, body, small_settings());
  CHECK(found.cause == "the job hangs under seed 1: nothing is in flight, and these wait: PE 1");
}

TEST_CASE("so is a kernel's, under every seed") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto body = [&](Runtime& runtime) {
      wait_in_kernel<<<1 + seed % 3, seed % 2 == 0 ? 1 : 70>>>(runtime.context(),
                                                               runtime.allocate<int>(1));
    };
    CHECK(search_seeds(1, 1, body, small_settings(), {.seed = seed})
              .cause.ends_with("these wait: a kernel"));
  }
}

TEST_CASE("long work is no hang, though it only tests or makes no call at all") {
  const auto body = [](Runtime& runtime) {
    auto* flag = runtime.allocate<int>(1);
    test_for_a_while(runtime.context(), flag);
    work_then_signal<<<12, 2>>>(runtime.context(), flag);
  };
  CHECK(search_seeds(1, 4, body, small_settings()));
}

TEST_CASE("a seeded job's time limit is by the system's clock") {
  Settings settings = small_settings();
  settings.timeout = std::chrono::milliseconds{100};
  const auto body = [](Runtime& runtime) {
    auto* flag = runtime.allocate<int>(1);
    while (!runtime.context().test(flag, Cmp::eq, 1)) runtime.context().barrier();
  };
  CHECK(contains(search_seeds(2, 1, body, settings).cause, "time limit"));
}

}  // namespace belfry::test::seeds_test
