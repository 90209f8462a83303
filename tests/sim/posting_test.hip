// The library's own posting and polling on a bare queue, under the audit.
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <cstdint>
#include <optional>

#include <belfry/cluster.hpp>
#include <belfry/detail/queue/post.hpp>

#include "src/runtime/queues/send_queues.hpp"
#include "tests/executor/own_machine.hpp"
#include "tests/sim/bench.hpp"

namespace belfry::test::posting_test {
namespace {

using detail::Position;
namespace mlx5 = hal::mlx5;

/// Counts of WQEBBs and groups just below the limits of the index, the ticket, and a Position.
constexpr std::uint64_t first_counts[] = {0, (1ULL << 16) - 3, (1ULL << 23) - 3, (1ULL << 32) - 3,
                                          (1ULL << 40) - 3};

struct Poster {
  const detail::SendQueue* queue;
  hal::ErrorChannel errors;

  /// Adds 1 to the first remote word, in one WQEBB or two. The old value goes to local word
  /// `reply`.
  __host__ __device__ Position add(std::uint32_t reply, bool two_wqebbs,
                                   std::uint32_t key = rkey) const {
    const detail::NicAddress place{local_address + 8 * reply, mlx5::Be32(lkey)};
    // The two-WQEBB WQE is an OR with nothing, on the next word, so the total counts only the adds.
    return detail::post(*queue,
                        {{remote_address + (two_wqebbs ? 8 : 0), mlx5::Be32(key)}, nullptr, 0},
                        detail::AtomicBody<std::uint64_t>(
                            two_wqebbs ? detail::AtomicOp::bit_or : detail::AtomicOp::add,
                            two_wqebbs ? 0 : 1, 0, place),
                        errors);
  }
};

class PostingBench final : public Bench, public hal::ErrorHandler {
 public:
  explicit PostingBench(std::uint32_t depth, std::uint64_t first_count = 0, bool packets = false)
      : Bench({.options = {.audit = true, .packets_only = packets, .first_count = first_count},
               .depth = depth}),
        queues({}, {pair}, first_count, true),
        poster{queues.data(), {&words, nullptr, this}} {
    write<std::uint64_t>(target, 0, 0);
  }

  void raise(const hal::DeviceError& raised) override {
    error = raised;
    words.job_failed = 1;
  }

  [[nodiscard]] std::uint64_t total() const { return read<std::uint64_t>(target, 0); }

  void check_error(std::uint64_t index) {
    REQUIRE(error.has_value());
    CHECK(error->code == static_cast<std::uint32_t>(detail::ErrorCode::error_completion));
    CHECK(error->details[0] == pair.qpn);
    CHECK(error->details[1] == index % 65536);
    CHECK(error->details[2] == 0x13);
    // The NIC's own account is the only report, so the audit has found nothing.
    CHECK(reports().find('\n') + 1 == reports().size());
  }

  hal::ErrorWords words{};
  std::optional<hal::DeviceError> error;
  SendQueues queues;
  Poster poster;
};

TEST_CASE("draining an unused queue returns at once") {
  for (const std::uint64_t first : first_counts) {
    PostingBench bench(2, first);
    // Any wait would now throw.
    bench.words.job_failed = 1;
    CHECK_NOTHROW(detail::drain(*bench.poster.queue, bench.poster.errors));
    CHECK_NOTHROW(bench.queues.await_posted(bench.poster.errors));
    CHECK(bench.sender.marks().doorbells == 0);
  }
}

TEST_CASE("the smallest CQ goes round many times, and no stale entry passes for a new one") {
  for (const std::uint64_t first : first_counts) {
    PostingBench bench(2, first);
    const auto& [queue, errors] = bench.poster;
    bench.words.job_failed = 1;
    for (std::uint64_t i = 0; i < 12; ++i) {
      bench.sender.stall();
      const Position end = bench.poster.add(0, i % 2 == 1);
      CHECK_THROWS_AS(detail::await(*queue, end, errors), hal::JobFailed);
      CHECK_THROWS_AS(bench.queues.await_posted(errors), hal::JobFailed);
      bench.sender.resume();
      CHECK_NOTHROW(bench.queues.await_posted(errors));
      CHECK_NOTHROW(detail::await(*queue, end, errors));
      hal::will_read(bench.local.data(), 8);
    }
    CHECK(bench.total() == 6);
    CHECK(bench.sender.marks().completion_laps == 6);
    CHECK(bench.sender.marks().wrapped_wqes > 0);
    CHECK(bench.reports().empty());
  }
}

TEST_CASE("a post that finds the ring full waits, and overwrites nothing") {
  PostingBench bench(2);
  bench.sender.stall();
  bench.words.job_failed = 1;
  bench.poster.add(0, false);
  CHECK_THROWS_AS(bench.poster.add(0, true), hal::JobFailed);
  bench.sender.resume();
  CHECK(bench.total() == 1);
  CHECK(bench.reports().empty());
}

TEST_CASE("a poller that finds a flush reports the first error instead") {
  for (const std::uint64_t first : first_counts) {
    for (const bool waits_for_room : {false, true}) {
      PostingBench bench(8, first);
      const Poster& poster = bench.poster;
      poster.add(0, true);
      poster.add(0, false, 0);
      for (int i = 0; i < 4; ++i) poster.add(0, false);
      const Position end = poster.add(0, false);
      if (waits_for_room) {
        // The first may look ahead to the error. The second cannot have room without meeting it.
        CHECK_THROWS_AS((poster.add(0, true), poster.add(0, true)), hal::JobFailed);
      } else {
        CHECK_THROWS_AS(detail::await(*poster.queue, end, poster.errors), hal::JobFailed);
      }
      bench.check_error(first + 2);
      CHECK(bench.sender.marks().flushes >= 5);
    }
  }
}

__global__ void add_with_bad_key(Poster poster, unsigned culprit) {
  poster.add(0, false, threadIdx.x == culprit ? 0 : rkey);
  poster.add(0, false);
  detail::drain(*poster.queue, poster.errors);
}

TEST_CASE("lanes report the unsignalled WQE that failed in the middle of their group") {
  for (const int width : {32, 64}) {
    PostingBench bench(128);
    const OwnMachine machine({.wave_size = width});
    add_with_bad_key<<<1, width>>>(bench.poster, 5);
    CHECK(hipDeviceSynchronize() == hipErrorLaunchFailure);
    static_cast<void>(hipGetLastError());
    bench.check_error(5);
    CHECK(bench.total() == 5);
  }
}

__global__ void add_and_read(Poster poster, const std::uint8_t* replies) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread % 5 == 0) poster.add(511, true);
  detail::await(*poster.queue, poster.add(thread, thread % 2 == 1), poster.errors);
  hal::will_read(replies + 8 * thread, 8);
}

TEST_CASE("waves far larger than the ring finish across each counter's limit, with a clean audit") {
  std::uint64_t seed = 0;
  for (const std::uint64_t first : first_counts) {
    for (const executor::Options options : {executor::Options{.wave_size = 32, .lockstep = true},
                                            {.wave_size = 64, .lockstep = true},
                                            {.wave_size = 32, .scatter_seed = ++seed}}) {
      for (const std::uint32_t depth : {2, 8}) {
        PostingBench bench(depth, first, /*packets=*/depth == 8);
        const OwnMachine machine(options);
        add_and_read<<<2, 96>>>(bench.poster, bench.local.data());
        finish();
        CHECK(bench.total() == 96);
        CHECK(bench.reports().empty());
      }
    }
  }
}

__global__ void put_row(Context context, std::uint32_t* values) {
  context.p(values + threadIdx.x, threadIdx.x, 1);
}

TEST_CASE("32 lanes' neighbouring words take one WQE, unless merging is off") {
  for (const bool merges : {true, false}) {
    Settings settings;
    settings.stats = true;
    settings.merge_puts = merges;
    Cluster(2, settings).run([&](Runtime& runtime) {
      auto* values = runtime.allocate<std::uint32_t>(32);
      runtime.reset_stats();
      if (runtime.my_pe() != 0) return;
      put_row<<<1, 32>>>(runtime.context(), values);
      REQUIRE(hipDeviceSynchronize() == hipSuccess);
      const PeerStats sent = runtime.stats().peers.at(1);
      CHECK(sent.operations == 32);
      CHECK(sent.wqes == (merges ? 1 : 32));
      CHECK(sent.doorbells == 1);
    });
  }
}

}  // namespace
}  // namespace belfry::test::posting_test
