// The model's shortcut for inline writes, against its ordinary steps.
#include <doctest/doctest.h>

#include <random>

#include "tests/sim/bench.hpp"
#include "tests/sim/busy_gpu.hpp"

namespace belfry::test::streak_test {
namespace {

constexpr std::uint32_t inline_flag = 0x80000000;

/// Everything that software can see of a run.
struct Outcome {
  std::vector<std::uint8_t> target;
  std::vector<std::array<std::uint32_t, 3>> completions;
  std::string reports;
  std::array<std::uint64_t, 4> counts;

  bool operator==(const Outcome&) const = default;
};

/// Posts inline writes of all lengths in batches, with one bit of one of them flipped.
Outcome run(Bench& bench, std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  const std::uint32_t spoilt = below(40);
  Outcome outcome;
  for (std::uint32_t number = 0; number < 32; ++number) {
    const std::uint32_t bytes = 1 + below(below(2) == 0 ? 12 : 220);
    Words body{inline_flag | bytes};
    while (body.size() % 4 != 0 || 4 * body.size() < 4 + bytes) body.push_back(below(UINT32_MAX));
    // Some end with the region's last byte.
    const auto last = static_cast<std::uint32_t>(bench.target.size() - bytes);
    const std::uint32_t offset = below(4) == 0 ? last : below(last);
    const bool rings = number % 4 == 3;
    Words wqe = bench.wqe(Op::write, remote(remote_address + offset, rkey) + body,
                          rings || below(2) == 0 ? Signalled::yes : Signalled::no);
    if (number == spoilt) wqe[below(9)] ^= 1U << below(32);
    bench.place(wqe);
    if (rings) bench.ring();
    while (const std::optional<Completion> done = bench.poll()) {
      outcome.completions.push_back(
          {done->index, done->bytes, static_cast<std::uint32_t>(done->syndrome)});
    }
  }
  const sim::Marks marks = bench.sender.marks();
  outcome.counts = {marks.wqes, marks.bytes, marks.wrapped_wqes, marks.index_wraps};
  outcome.target = bench.target;
  outcome.reports = bench.reports();
  return outcome;
}

TEST_CASE("a streak of inline writes, right or wrong, does what the ordinary steps do") {
  std::uint64_t shortcuts = 0;
  for (std::uint32_t seed = 0; seed < 1500; ++seed) {
    INFO(seed);
    Setup setup{.options = {.first_count = 0xfff0}, .depth = 32};
    Bench quick(setup);
    Bench ordinary(setup);
    // There are no streaks to a peer that has a receiver on any queue.
    ordinary.fabric->find(1)->receivers()[0] = nullptr;
    REQUIRE((run(quick, seed) == run(ordinary, seed)));
    REQUIRE(ordinary.sender.marks().streak_wqes == 0);
    shortcuts += quick.sender.marks().streak_wqes;
  }
  CHECK(shortcuts > 1500 * 10);
}

TEST_CASE("so does a streak to a real GPU's memory, in either order and with or without room") {
  int launches = 0;
  for (std::uint32_t seed = 0; seed < 120; ++seed) {
    INFO(seed);
    BusyGpu gpu;
    gpu.set(static_cast<BusyGpu::Room>(seed % 3));
    BusyGpu::set_copies_slow(seed % 5 == 0);
    Setup setup{.options = {.first_count = 0xfff0, .queue_order = seed % 2 == 0},
                .depth = 32,
                .bytes = 512};
    Bench ordinary(setup);
    ordinary.fabric->find(1)->receivers()[0] = nullptr;
    setup.gpu = BusyGpu::processor();
    Bench quick(setup);
    REQUIRE((run(quick, seed) == run(ordinary, seed)));
    launches += gpu.launches;
  }
  CHECK(launches > 400);
}

TEST_CASE("a streak goes on through another key of its peer") {
  Bench bench;
  std::uint32_t other = 0;
  const auto key = bench.receiver.register_memory(
      {.bytes = std::as_writable_bytes(std::span(&other, 1)), .access = hal::Access::all()});
  const Words value{inline_flag | 4, 0x07070707, 0, 0};
  for (const Words& place :
       {remote(remote_address, rkey), remote(0, key->rkey()), remote(remote_address + 4, rkey)}) {
    CHECK(bench.run(bench.wqe(Op::write, place + value)).kind == 0);
  }
  CHECK(bench.sender.marks().streak_wqes == 2);
  CHECK(other == 0x07070707);
  CHECK(Bench::read<std::uint64_t>(bench.target, 0) == 0x0707070707070707);
}

TEST_CASE("a streak ends when its key or its peer has gone") {
  Bench bench;
  const Words body = remote(remote_address, rkey) + Words{inline_flag | 4, 7, 0, 0};
  for (int i = 0; i < 2; ++i) CHECK(bench.run(bench.wqe(Op::write, body)).kind == 0);
  CHECK(bench.sender.marks().streak_wqes == 1);
  hal::Syndrome expected = hal::Syndrome::remote_access;
  SUBCASE("key") { bench.target_registration.reset(); }
  SUBCASE("peer") {
    bench.receiver_queues.reset();
    expected = hal::Syndrome::retries_exceeded;
  }
  CHECK(bench.run(bench.wqe(Op::write, body)).syndrome == expected);
}

}  // namespace
}  // namespace belfry::test::streak_test
