// What the simulated NIC refuses, and with which syndrome.
#include <doctest/doctest.h>

#include <string>

#include <belfry/hal/base/error.hpp>

#include "tests/sim/bench.hpp"

namespace belfry::test::checks_test {
namespace {

using hal::Syndrome;

const Words there = remote(remote_address, rkey);
const Words here = data(8, lkey, local_address);
const Words one{0, 1, 0, 0};

Words compact_vector(std::uint32_t key, std::uint32_t target, std::uint32_t lid) {
  return {0, key, target, lid};
}

void check_refusal(Bench& bench, const Words& wqe, Syndrome syndrome, const std::string& reason) {
  INFO(reason);
  const Completion completion = bench.run(wqe);
  CHECK(completion.kind == 13);
  CHECK(completion.syndrome == syndrome);
  CHECK(completion.index == 0);
  CHECK(completion.qpn == bench.pair.qpn);
  CHECK(bench.reports() == Mentioning{reason});
  CHECK(bench.untouched());
}

/// It is refused both where the requester reaches the memory itself and where it sends packets.
void refused(Setup setup, Op op, const Words& body, Syndrome syndrome, const std::string& reason) {
  for (const bool packets : {false, true}) {
    setup.options.packets_only = packets;
    Bench bench(setup);
    check_refusal(bench, bench.wqe(op, body), syndrome, reason);
  }
}

void accepted(const Setup& setup, Op op, const Words& body) {
  Bench bench(setup);
  CHECK(bench.run(bench.wqe(op, body)).kind == 0);
  CHECK(bench.reports().empty());
}

TEST_CASE("a key must be registered, at either end") {
  for (const std::uint32_t key : {0U, 0x25bU, 0x35aU, 0xffffffffU}) {
    refused({}, Op::write, remote(remote_address, key) + here, Syndrome::remote_access,
            "is not registered");
    refused({}, Op::read, there + data(8, key, local_address), Syndrome::local_protection,
            "is not registered");
  }
}

TEST_CASE("a revoked key stays refused when its memory is registered again") {
  Bench bench;
  bench.target_registration.reset();
  bench.target_registration =
      bench.receiver.register_memory({.bytes = std::as_writable_bytes(std::span(bench.target)),
                                      .address = remote_address,
                                      .access = hal::Access::all()});
  check_refusal(bench, bench.wqe(Op::write, there + here), Syndrome::remote_access, "key 0x25a");
}

TEST_CASE("a message must lie within its regions to the last byte") {
  for (const Op op : {Op::write, Op::read}) {
    accepted({}, op, remote(remote_address + 4088, rkey) + data(8, lkey, local_address + 4088));
    for (const int offset : {-1, 4089, 4096}) {
      refused({}, op, remote(remote_address + offset, rkey) + here, Syndrome::remote_access,
              "does not cover 8 bytes");
      refused({}, op, there + data(8, lkey, local_address + offset), Syndrome::local_protection,
              "does not cover 8 bytes");
    }
    refused({}, op, Words{0xffffffff, 0xfffffffc, rkey, 0} + here, Syndrome::remote_access,
            "does not cover");
  }
  refused({}, Op::fetch_add, remote(remote_address + 4096, rkey) + one + here,
          Syndrome::remote_access, "does not cover");
}

TEST_CASE("a message whose later part is refused changes nothing") {
  refused({}, Op::write, remote(remote_address + 4088, rkey) + here + here, Syndrome::remote_access,
          "does not cover 16 bytes");
  refused({}, Op::read, there + here + data(8, 0x35a, local_address), Syndrome::local_protection,
          "key 0x35a");
  constexpr std::uint32_t two_frames = 2 * sim::Frame::capacity;
  refused({.bytes = two_frames}, Op::write,
          remote(remote_address + 1, rkey) + data(two_frames, lkey, local_address),
          Syndrome::remote_access, "does not cover");
}

TEST_CASE("each operation needs its own remote right, and no other") {
  const auto needs = [](bool hal::Access::* right, Op op, const Words& body) {
    Setup without;
    without.remote_access.*right = false;
    refused(without, op, body, Syndrome::remote_access, "forbids");
    Setup only{.remote_access = {}};
    only.remote_access.*right = true;
    accepted(only, op, body);
  };
  needs(&hal::Access::remote_write, Op::write, there + here);
  needs(&hal::Access::remote_read, Op::read, there + here);
  needs(&hal::Access::remote_atomic, Op::fetch_add, there + one + here);
}

TEST_CASE("a reply needs the right to write locally, and a source does not") {
  const Setup read_only{.local_access = {}};
  refused(read_only, Op::read, there + here, Syndrome::local_protection, "forbids");
  refused(read_only, Op::fetch_add, there + one + here, Syndrome::local_protection, "forbids");
  accepted(read_only, Op::write, there + here);
}

TEST_CASE("an atomic's word is aligned to its size") {
  const Words narrow = Words{1, 0, 0, 0} + data(4, lkey, local_address);
  refused({}, Op::fetch_add, remote(remote_address + 4, rkey) + one + here,
          Syndrome::remote_invalid_request, "misaligned");
  refused({}, Op::masked_add_4, remote(remote_address + 2, rkey) + narrow,
          Syndrome::remote_invalid_request, "misaligned");
  accepted({}, Op::masked_add_4, remote(remote_address + 4, rkey) + narrow);
}

TEST_CASE("an atomic has exactly one reply buffer, of its own size") {
  const Words half = data(4, lkey, local_address);
  for (const Words& reply : {Words{}, half, half + half, here + here}) {
    refused({}, Op::fetch_add, there + one + reply, Syndrome::local_length, "one reply buffer");
  }
}

TEST_CASE("a WQE carries its own index and its queue's number") {
  for (const auto& [word, reason] : {std::pair{0, "it has index 2"}, {1, "it names QP 0x103"}}) {
    Bench bench;
    Words wqe = bench.wqe(Op::write, there + here);
    wqe[word] += 0x200;
    check_refusal(bench, wqe, Syndrome::local_operation, reason);
  }
}

TEST_CASE("a WQE's size suits its contents") {
  for (const std::uint32_t segments : {0, 17, 63}) {
    Bench bench;
    Words wqe = bench.wqe(Op::write, there + here);
    wqe[1] = bench.pair.qpn << 8 | segments;
    check_refusal(bench, wqe, Syndrome::local_operation, "not 1 to 16");
  }
  refused({}, Op::write, {}, Syndrome::local_operation, "too few");
  refused({}, Op::fetch_add, there, Syndrome::local_operation, "too few");
  refused({}, Op::write, there + Words{0x8000000d, 0, 0, 0}, Syndrome::local_operation,
          "13 inline bytes");
  for (const Words& next : {here, Words{0, 0, 0, 0}}) {
    refused({}, Op::write, there + Words{0x8000000c, 0, 0, 0} + next, Syndrome::local_operation,
            "12 inline bytes");
  }
}

TEST_CASE("unknown opcodes and opmods, and misplaced inline data, are refused") {
  refused({}, Op::send_and_invalidate, here, Syndrome::local_operation, "opcode 0x01");
  refused({}, Op{0x25}, Words(28), Syndrome::local_operation, "opcode 0x25");
  refused({}, Op{0x0e}, here, Syndrome::local_operation, "opcode 0x0e");
  refused({}, Op::send, here, Syndrome::remote_invalid_request, "not set up for this operation");
  refused({}, Op{0x15}, there + one + here, Syndrome::local_operation, "opmod 0x00");
  refused({}, Op{0x08000012}, there + one + here, Syndrome::local_operation, "takes no opmod");
  const Words inline_word{0x80000004, 1, 0, 0};
  refused({}, Op::read, there + inline_word, Syndrome::local_operation, "inline data");
  refused({}, Op::write, there + here + inline_word, Syndrome::local_operation, "inline data");
  refused({}, Op::write, there + inline_word + inline_word, Syndrome::local_operation,
          "inline data");
}

TEST_CASE("an empty message has no data segment, rather than a count of 0") {
  refused({}, Op::write, there + data(0, lkey, local_address), Syndrome::local_length, "0 bytes");
  accepted({}, Op::write, there);
  accepted({}, Op::read, there);
}

TEST_CASE("the port's limit applies to the sum of a message's buffers") {
  const Setup small{.options = {.max_message = 64}};
  accepted(small, Op::write, there + data(64, lkey, local_address));
  refused(small, Op::write, there + data(65, lkey, local_address), Syndrome::local_length,
          "the port allows 64");
  refused(small, Op::read, there + data(57, lkey, local_address) + here, Syndrome::local_length,
          "65 bytes");
  refused({}, Op::write, there + data((1U << 30) + 1, lkey, local_address), Syndrome::local_length,
          "the port allows 1073741824");
}

TEST_CASE("an RC queue pair needs both its ends connected to each other") {
  refused({.connected = false}, Op::write, there + here, Syndrome::local_operation,
          "not been connected");
  Bench bench({.connected = false});
  std::string reason;
  SUBCASE("the peer is not connected") {
    bench.sender_queues->connect(0, 0, 0x101);
    reason = "is not connected";
  }
  SUBCASE("the peer is connected elsewhere") {
    bench.sender_queues->connect(0, 0, 0x101);
    bench.receiver_queues->connect(0, 1, 0x102);
    reason = "connected to another";
  }
  SUBCASE("the peer is a DCT") {
    bench.sender_queues->connect(0, 0, 0x103);
    reason = "does not exist";
  }
  SUBCASE("the peer has been destroyed") {
    bench.sender_queues->connect(0, 0, 0x101);
    bench.receiver_queues->connect(0, 1, 0x101);
    bench.receiver_queues.reset();
    reason = "does not exist";
  }
  check_refusal(bench, bench.wqe(Op::write, there + here), Syndrome::retries_exceeded, reason);
}

TEST_CASE("a DC request needs the right port, target and key") {
  const Setup dc{.options = {.dc_key = 7}, .type = hal::QueueType::dci};
  const Words rest = there + here;
  accepted(dc, Op::write, compact_vector(7, 0x103, 1) + rest);
  refused(dc, Op::write, compact_vector(8, 0x103, 1) + rest, Syndrome::remote_access, "DC key 0x8");
  refused(dc, Op::write, compact_vector(7, 0x101, 1) + rest, Syndrome::retries_exceeded,
          "QP 0x101");
  refused(dc, Op::write, compact_vector(7, 0x103, 3) + rest, Syndrome::retries_exceeded, "no NIC");
}

TEST_CASE("RoCE needs the full address vector, and goes by its GID") {
  const Setup roce{.options = {.roce = true, .dc_key = 7}, .type = hal::QueueType::dci};
  refused(roce, Op::write, compact_vector(7, 0x103, 1) + there + here, Syndrome::local_operation,
          "full address vector");
  const Words start{0, 7, 0x80000103, 0xc000, 0, 0, 64, 0};
  accepted(roce, Op::write, start + Words{0, 0, 0xffff, 0xc6120001} + there + here);
  refused(roce, Op::write, start + Words{0, 0, 0, 1} + there + here, Syndrome::retries_exceeded,
          "no NIC");
}

TEST_CASE("an unsignalled WQE that fails gets an error CQE, and all later ones are flushed") {
  Bench bench;
  bench.place(bench.wqe(Op::nop, {}, Signalled::no));
  bench.place(bench.wqe(Op::write, remote(remote_address, 0) + here, Signalled::no));
  bench.place(bench.wqe(Op::write, there + here + here + here, Signalled::no));
  bench.ring();
  bench.post(bench.wqe(Op::read, there + here));

  const Completion first = bench.await();
  CHECK(first.index == 1);
  CHECK(first.syndrome == Syndrome::remote_access);
  for (const int index : {2, 4}) {
    const Completion flush = bench.await();
    CHECK(flush.kind == 13);
    CHECK(flush.index == index);
    CHECK(flush.syndrome == Syndrome::flushed);
  }
  CHECK_FALSE(bench.poll());
  CHECK(bench.untouched());
  CHECK(bench.reports() ==
        "WQE 1 of QP 0x101 failed with remote access error (syndrome 0x13): at PE 0, key 0x0 is "
        "not registered\n");
  CHECK(bench.sender.marks().errors == 1);
  CHECK(bench.sender.marks().flushes == 2);
}

TEST_CASE("impossible depths and message limits are refused at set-up") {
  Bench bench;
  for (const std::uint32_t depth : {0, 1, 3, 65536}) {
    CHECK_THROWS_AS(bench.sender.create_queues({.depth = depth}), Error);
  }
  CHECK_THROWS_AS(Bench({.options = {.max_message = 7}}), Error);
}

}  // namespace
}  // namespace belfry::test::checks_test
