// What WQEs do to memory.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tests/sim/bench.hpp"

namespace belfry::test::data_test {
namespace {

TEST_CASE("a 4-byte reply is big-endian, and neither end's neighbours change") {
  for (const bool packets : {false, true}) {
    for (const std::uint32_t offset : {8, 12}) {
      Bench bench({.options = {.packets_only = packets}});
      Bench::write<std::uint32_t>(bench.target, offset, 0xf1020304);
      auto local = bench.local;
      auto target = bench.target;
      // The sum carries out of the word.
      bench.run(bench.wqe(Op::masked_add_4, remote(remote_address + offset, rkey) +
                                                Words{0x10000001, 0, 0, 0} +
                                                data(4, lkey, local_address + offset)));
      Bench::write<std::uint32_t>(target, offset, 0x01020305);
      Bench::write<std::uint32_t>(local, offset, 0x040302f1);
      CHECK(bench.target == target);
      CHECK(bench.local == local);
    }
  }
}

TEST_CASE("an 8-byte reply is in host order unless the NIC lacks that mode") {
  for (const bool big_endian : {false, true}) {
    for (const Op op : {Op::fetch_add, Op::masked_add_8}) {
      Bench bench({.options = {.big_endian_replies = big_endian}});
      Bench::write<std::uint64_t>(bench.target, 0, 0x0102030405060708);
      bench.run(bench.wqe(
          op, remote(remote_address, rkey) + Words{0, 1, 0, 0} + data(8, lkey, local_address)));
      CHECK(Bench::read<std::uint64_t>(bench.target, 0) == 0x0102030405060709);
      CHECK(Bench::read<std::uint64_t>(bench.local, 0) ==
            (big_endian ? 0x0807060504030201 : 0x0102030405060708));
    }
  }
}

TEST_CASE("masks and field boundaries apply bit by bit") {
  Bench bench;
  const auto after = [&](Op op, const Words& operands) {
    Bench::write<std::uint32_t>(bench.target, 0, 0x12ff34ff);
    bench.run(
        bench.wqe(op, remote(remote_address, rkey) + operands + data(4, lkey, local_address)));
    return Bench::read<std::uint32_t>(bench.target, 0);
  };
  CHECK(after(Op::masked_add_4, {0x00010001, 0x00000080, 0, 0}) == 0x13003400);
  CHECK(after(Op::masked_swap_4, {0xaaaaaaaa, 0x12000000, 0x0000ff00, 0xff000000}) == 0x12ffaaff);
  CHECK(after(Op::masked_swap_4, {0xaaaaaaaa, 0x13000000, 0x0000ff00, 0xff000000}) == 0x12ff34ff);
}

TEST_CASE("a write gathers its buffers in order, and a read scatters to them") {
  for (const bool packets : {false, true}) {
    for (const Op op : {Op::write, Op::read}) {
      Bench bench({.options = {.packets_only = packets}});
      auto local = bench.local;
      auto target = bench.target;
      Words body = remote(remote_address + 3, rkey);
      // As many as the longest WQE holds, backwards through memory.
      for (std::uint32_t bytes = 1, there = 3; bytes <= 14; ++bytes) {
        const std::uint32_t here = 1000 - 31 * bytes;
        body = body + data(bytes, lkey, local_address + here);
        if (op == Op::write) std::copy_n(&local[here], bytes, &target[there]);
        if (op == Op::read) std::copy_n(&target[there], bytes, &local[here]);
        there += bytes;
      }
      CHECK(bench.run(bench.wqe(op, body)).bytes == 105);
      CHECK(bench.target == target);
      CHECK(bench.local == local);
    }
  }
}

TEST_CASE("NOP and DUMP complete without an address vector, and change nothing") {
  for (const auto type : {hal::QueueType::rc, hal::QueueType::dci}) {
    Bench bench({.type = type});
    CHECK(bench.run(bench.wqe(Op::nop, {})).kind == 0);
    CHECK(bench.run(bench.wqe(Op::nop, Words(16, 0xffffffff))).kind == 0);
    CHECK(bench.run(bench.wqe(Op::dump, data(1, lkey, local_address))).index == 3);
    CHECK(bench.reports().empty());
    CHECK(bench.untouched());
  }
}

TEST_CASE("a read of no bytes succeeds as a packet too") {
  Bench bench({.options = {.packets_only = true}});
  CHECK(bench.run(bench.wqe(Op::read, remote(remote_address, rkey))).kind == 0);
  CHECK(bench.untouched());
}

TEST_CASE("a message larger than a frame goes as several packets") {
  constexpr std::uint32_t bytes = 2 * sim::Frame::capacity + 5;
  for (const Op op : {Op::write, Op::read}) {
    Bench bench({.options = {.packets_only = true}, .bytes = bytes});
    const auto source = op == Op::write ? bench.local : bench.target;
    const Words body = remote(remote_address, rkey) + data(bytes, lkey, local_address);
    CHECK(bench.run(bench.wqe(op, body)).bytes == bytes);
    CHECK(bench.target == source);
    CHECK(bench.local == source);
    CHECK(bench.sender.marks().packets == 3);
  }
}

/// Connects `count` more queue pairs. Gives the sender's, and leaves the receiver's in `peers`.
std::unique_ptr<hal::QueueSet> more_queues(Bench& bench, std::uint32_t count,
                                           std::unique_ptr<hal::QueueSet>& peers) {
  auto queues = bench.sender.create_queues({.count = count, .depth = 8});
  peers = bench.receiver.create_queues({.count = count, .depth = 8});
  for (std::uint32_t i = 0; i < count; ++i) {
    queues->connect(i, 0, peers->pair(i).qpn);
    peers->connect(i, 1, queues->pair(i).qpn);
  }
  return queues;
}

constexpr std::uint32_t frames = std::tuple_size_v<decltype(sim::PortState::frames)>;

TEST_CASE("more queues than frames take turns, and all finish") {
  constexpr std::uint32_t count = 3 * frames;
  constexpr std::uint32_t share = sim::Frame::capacity + 1;
  Bench bench({.options = {.packets_only = true}, .bytes = std::size_t{count} * share});
  std::unique_ptr<hal::QueueSet> peers;
  const auto queues = more_queues(bench, count, peers);
  bench.sender.stall();
  for (std::uint32_t i = 0; i < count; ++i) {
    bench.pair = queues->pair(i);
    bench.next_wqebb = 0;
    bench.post(bench.wqe(Op::write, remote(remote_address + i * share, rkey) +
                                        data(share, lkey, local_address + i * share)));
  }
  bench.sender.resume();
  for (std::uint32_t i = 0; i < count; ++i) {
    bench.pair = queues->pair(i);
    bench.next_completion = 0;
    CHECK(bench.await().kind == 0);
  }
  CHECK(bench.target == bench.local);
  CHECK(bench.sender.marks().packets == 2 * count);
}

TEST_CASE("queues that are destroyed with packets in flight give their frames back") {
  Bench bench({.options = {.packets_only = true}});
  const hal::QueuePair survivor = bench.pair;
  const Words body = remote(remote_address, rkey) + data(8, lkey, local_address);
  std::unique_ptr<hal::QueueSet> peers;
  // With the receiver's task stopped, the packets stay in flight until the test answers them.
  bench.receiver.stop();
  {
    const auto queues = more_queues(bench, frames, peers);
    for (std::uint32_t i = 0; i < frames; ++i) {
      bench.pair = queues->pair(i);
      bench.next_wqebb = 0;
      bench.post(bench.wqe(Op::write, body));
    }
  }
  REQUIRE(bench.fabric->serve(1));
  bench.pair = survivor;
  bench.next_wqebb = 0;
  bench.post(bench.wqe(Op::write, body));
  CHECK(bench.sender.marks().packets == frames + 1);
}

TEST_CASE(
    "under a seed a strongly ordered write stays behind, and a strongly ordered NOP orders "
    "nothing") {
  const auto overtakes = [](Op flagged) {
    constexpr std::uint32_t strongly_ordered = 0x60;
    int count = 0;
    for (std::uint64_t seed = 1; seed <= 30; ++seed) {
      Bench bench({.options = {.seed = seed}});
      for (const std::uint32_t source : {0, 8, 16}) {
        const Op op = source == 8 ? flagged : Op::write;
        const Words write = remote(remote_address + (source == 8 ? 64 : 0), rkey) +
                            data(8, lkey, local_address + source);
        Words wqe = bench.wqe(op, op == Op::nop ? Words{} : write,
                              source == 16 ? Signalled::yes : Signalled::no);
        if (source == 8) wqe[2] |= strongly_ordered;
        bench.place(wqe);
      }
      bench.ring();
      REQUIRE(bench.await().syndrome == hal::Syndrome::none);
      if (Bench::read<std::uint64_t>(bench.target, 0) !=
          Bench::read<std::uint64_t>(bench.local, 16))
        ++count;
    }
    return count;
  };
  CHECK(overtakes(Op::write) == 0);
  CHECK(overtakes(Op::nop) > 0);
}

}  // namespace
}  // namespace belfry::test::data_test
