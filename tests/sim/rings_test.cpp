// Doorbells, records and completion queues.
#include <doctest/doctest.h>
#include <endian.h>

#include <cstdint>

#include "tests/sim/bench.hpp"

namespace belfry::test::rings_test {
namespace {

const Words there = remote(remote_address, rkey);
const Words here = data(8, lkey, local_address);
const Words two_wqebbs = there + here + here + here;

TEST_CASE("a CQE names its WQE, and its owner bit changes with each lap") {
  Bench bench({.depth = 4});
  for (int number = 0; number < 12; ++number) {
    CHECK_FALSE(bench.poll());
    bench.place(bench.wqe(Op::write, there + here, Signalled::no));
    const Completion completion = bench.run(bench.wqe(Op::read, two_wqebbs));
    CHECK(completion.kind == 0);
    CHECK(completion.owner == number / 4 % 2);
    CHECK(completion.index == 3 * number + 1);
    CHECK(completion.opcode == 0x10);
    CHECK(completion.qpn == 0x101);
    CHECK(completion.bytes == 24);
  }
  CHECK(bench.sender.marks().completion_laps == 3);
  CHECK(bench.sender.marks().wrapped_wqes == 3);
}

TEST_CASE("nothing happens until the doorbell, and then only as far as the record") {
  for (const bool packets : {false, true}) {
    Bench bench({.options = {.packets_only = packets}});
    bench.place(bench.wqe(Op::write, there + here));
    bench.place(bench.wqe(Op::write, there + here));
    bench.set_dbrec(1);
    bench.sender.resume();
    CHECK(bench.sender.marks().wqes == 0);
    CHECK(bench.untouched());

    bench.ring_with(2 << 8, bench.pair.qpn << 8);
    CHECK(bench.await().index == 0);
    bench.set_dbrec(2);
    bench.sender.resume();
    CHECK(bench.sender.marks().wqes == 1);
    CHECK_FALSE(bench.poll());
  }
}

TEST_CASE("a doorbell holds the last WQE's start or the new index, and may be repeated") {
  Bench bench;
  const Words first = bench.wqe(Op::write, two_wqebbs);
  bench.place(first);
  bench.set_dbrec(2);
  bench.ring_with(first[0], first[1]);
  CHECK(bench.await().index == 0);
  CHECK(bench.run(bench.wqe(Op::write, two_wqebbs)).index == 2);
  bench.ring();
  CHECK_FALSE(bench.poll());
  CHECK(bench.sender.marks().wqes == 2);
  CHECK(bench.reports().empty());
}

TEST_CASE("a stalled NIC fetches nothing, and on resuming needs no new doorbell") {
  Bench bench({.depth = 4});
  bench.sender.stall();
  for (int i = 0; i < 4; ++i) bench.post(bench.wqe(Op::write, there + here));
  CHECK_FALSE(bench.poll());
  CHECK(bench.untouched());
  CHECK(bench.sender.marks().full_rings == 1);
  bench.sender.resume();
  for (int i = 0; i < 4; ++i) CHECK(bench.await().index == i);
}

TEST_CASE("a stalled NIC still answers its peers") {
  Bench bench({.options = {.packets_only = true}});
  bench.receiver.stall();
  CHECK(bench.run(bench.wqe(Op::write, there + here)).kind == 0);
}

TEST_CASE("a wrong record or doorbell is reported, and stops the queue") {
  Bench bench({.depth = 4});
  bench.run(bench.wqe(Op::nop, {}));
  bench.run(bench.wqe(Op::nop, {}));
  bench.place(bench.wqe(Op::write, two_wqebbs));
  const auto ring = [&](std::uint32_t dbrec, std::uint32_t index, std::uint32_t qpn = 0x101) {
    bench.set_dbrec(dbrec);
    bench.ring_with(index << 8, qpn << 8);
    return bench.reports();
  };
  SUBCASE("record backwards") { CHECK(ring(1, 2) == Mentioning{"record went back from 2 to 1"}); }
  SUBCASE("past the free space") { CHECK(ring(7, 7) == Mentioning{"unfinished WQEBB 2"}); }
  SUBCASE("inside a WQE") { CHECK(ring(3, 3) == Mentioning{"inside the 2-WQEBB WQE at WQEBB 2"}); }
  SUBCASE("doorbell backwards") { CHECK(ring(4, 1) == Mentioning{"back from index 2 to 1"}); }
  SUBCASE("another queue") { CHECK(ring(4, 4, 0x102) == Mentioning{"names QP 0x102"}); }
  bench.ring();
  CHECK_FALSE(bench.poll());
  CHECK(bench.untouched());
}

TEST_CASE("an unsignalled WQE keeps its WQEBB until a later CQE") {
  Bench bench({.depth = 2});
  for (int i = 0; i < 2; ++i) bench.post(bench.wqe(Op::nop, {}, Signalled::no));
  CHECK(bench.reports().empty());
  bench.post(bench.wqe(Op::nop, {}));
  CHECK(bench.reports() == Mentioning{"unfinished WQEBB 0"});
}

TEST_CASE("a CQ overrun is reported, unless the CQ ignores it") {
  for (const bool ignore : {false, true}) {
    Bench bench({.depth = 2, .ignore_overrun = ignore});
    for (int i = 0; i < 2; ++i) bench.run(bench.wqe(Op::nop, {}));
    CHECK(bench.reports().empty());
    bench.post(bench.wqe(Op::nop, {}));
    CHECK(bench.poll().has_value() == ignore);
    CHECK((bench.reports() == Mentioning{"overran"}) != ignore);
  }
}

TEST_CASE("counters cross 2^16, 2^24 and 2^32 with each WQE executed once") {
  for (const int bits : {16, 24, 32}) {
    const std::uint64_t first = (std::uint64_t{1} << bits) - 5;
    Bench bench({.options = {.first_count = first}, .depth = 4, .ignore_overrun = false});
    Bench::write<std::uint64_t>(bench.target, 0, 0);
    for (std::uint64_t i = 0; i < 12; ++i) {
      const Completion completion =
          bench.run(bench.wqe(Op::fetch_add, there + Words{0, 1, 0, 0} + here));
      CHECK(completion.index == (first + i) % 65536);
      CHECK(Bench::read<std::uint64_t>(bench.local, 0) == i);
      *bench.pair.cq_dbrec = htobe32(bench.next_completion & 0xffffff);
    }
    CHECK(bench.sender.marks().index_wraps == 1);
    CHECK(bench.reports().empty());
  }
}

TEST_CASE("a whole ring may follow a record that was ahead of its doorbell") {
  Bench bench({.depth = hal::mlx5::max_depth});
  for (int i = 0; i < 9; ++i) bench.place(bench.wqe(Op::nop, {}));
  bench.set_dbrec(9);
  bench.ring_with(1 << 8, bench.pair.qpn << 8);
  for (std::uint32_t i = 0; i < bench.pair.depth; ++i) bench.place(bench.wqe(Op::nop, {}));
  bench.set_dbrec(bench.next_wqebb);
  bench.ring_with(static_cast<std::uint32_t>(bench.next_wqebb) << 8, bench.pair.qpn << 8);
  CHECK(bench.reports().empty());
  CHECK(bench.sender.marks().wqes == bench.next_wqebb);
}

TEST_CASE("one doorbell may cover the whole of the deepest ring") {
  Bench bench({.depth = hal::mlx5::max_depth});
  for (int lap = 0; lap < 3; ++lap) {
    for (std::uint32_t i = 1; i < bench.pair.depth; ++i) {
      bench.place(bench.wqe(Op::nop, {}, Signalled::no));
    }
    CHECK(bench.run(bench.wqe(Op::nop, {})).kind == 0);
  }
  CHECK(bench.sender.marks().full_rings == 3);
}

}  // namespace
}  // namespace belfry::test::rings_test
