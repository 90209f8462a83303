// The builder and the model against WQEs that neither of them wrote.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>
#include <string>

#include "tests/wire/built.hpp"

namespace belfry::test::bytes_test {
namespace {

using detail::AtomicBody;
using detail::AtomicOp;
using detail::InlineBody;
using detail::TransferBody;

// Captured from libmlx5 of rdma-core 44, in memory order. It left the bytes marked xx untouched.
// The five for RC were posted in this order.
const std::string rc_write =
    "00000008 00010103 00000008 00000000 00000000 20000000 0000025a 00000000 "
    "00000100 0000015a 00000000 10000000";
const std::string rc_inline_write =
    "00000108 00010104 00000008 00000000 00000000 20000000 0000025a 00000000 "
    "80000014 00010203 04050607 08090a0b 0c0d0e0f 10111213 xxxxxxxx xxxxxxxx";
const std::string rc_read =
    "00000210 00010103 00000008 00000000 00000000 20000000 0000025a 00000000 "
    "00000100 0000015a 00000000 10000000";
const std::string rc_fetch_add =
    "00000312 00010104 00000008 00000000 00000000 20000000 0000025a 00000000 "
    "01020304 05060708 xxxxxxxx xxxxxxxx 00000008 0000015a 00000000 10000000";
const std::string rc_compare_swap =
    "00000411 00010104 00000008 00000000 00000000 20000000 0000025a 00000000 "
    "11121314 15161718 01020304 05060709 00000008 0000015a 00000000 10000000";
const std::string dc_write =
    "00000008 00010406 00000008 xxxxxxxx a1a2a3a4 a5a6a7a8 80000103 03000001 "
    "00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 "
    "00000000 20000000 0000025a 00000000 00000100 0000015a 00000000 10000000";

/// Untouched bytes get ones, so that a model that read them would go wrong.
Words parsed(std::string dump) {
  std::ranges::replace(dump, 'x', 'f');
  std::istringstream text(dump);
  Words words;
  for (std::uint32_t word = 0; text >> std::hex >> word;) words.push_back(word);
  return words;
}

void check_bytes(const Words& words, const std::string& expected) {
  std::string dump;
  for (const std::uint32_t word : words) dump += fmt::format("{:08x} ", word);
  dump.pop_back();
  for (std::size_t i = 0; i < std::min(dump.size(), expected.size()); ++i) {
    if (expected[i] == 'x') dump[i] = 'x';
  }
  CHECK(dump == expected);
}

const detail::NicAddress here = named(local_address, lkey);
const detail::Destination rc{named(remote_address, rkey), nullptr, 0};

TEST_CASE("the builder writes what libmlx5 writes") {
  std::array<std::uint8_t, 20> counting{};
  std::iota(counting.begin(), counting.end(), 0);
  const TransferBody write{detail::Direction::put, here, 256};
  check_bytes(built({0}, rc, write), rc_write);
  check_bytes(built({1}, rc, InlineBody(reinterpret_cast<std::byte*>(counting.data()), 20)),
              rc_inline_write);
  check_bytes(built({2}, rc, TransferBody{detail::Direction::get, here, 256}), rc_read);
  check_bytes(built({3}, rc, AtomicBody<std::uint64_t>(AtomicOp::add, 0x0102030405060708, 0, here)),
              rc_fetch_add);
  check_bytes(built({4}, rc,
                    AtomicBody<std::uint64_t>(AtomicOp::compare_swap, 0x1112131415161718,
                                              0x0102030405060709, here)),
              rc_compare_swap);
  const auto vector = vector_of({0xa1a2a3a4, 0xa5a6a7a8, 0x80000103, 0x03000001});
  check_bytes(built({.qpn = 0x104}, {rc.memory, &vector, 3}, write), dc_write);
}

void check_runs(Bench& bench, const std::string& dump, int index, int opcode) {
  const Words wqe = parsed(dump);
  bench.place(wqe);
  bench.set_dbrec(bench.next_wqebb);
  bench.ring_with(wqe[0], wqe[1]);
  const Completion completion = bench.await();
  CHECK(completion.kind == 0);
  CHECK(completion.index == index);
  CHECK(completion.opcode == opcode);
  CHECK(completion.qpn == wqe[1] >> 8);
  CHECK(bench.reports().empty());
}

TEST_CASE("the model executes libmlx5's RC WQEs") {
  Bench bench;
  auto local = bench.local;
  auto target = bench.target;
  const auto step = [&](const std::string& dump, int index, int opcode) {
    check_runs(bench, dump, index, opcode);
    CHECK(bench.local == local);
    CHECK(bench.target == target);
  };
  std::copy_n(local.begin(), 256, target.begin());
  step(rc_write, 0, 0x08);
  std::iota(target.begin(), target.begin() + 20, 0);
  step(rc_inline_write, 1, 0x08);
  std::copy_n(target.begin(), 256, local.begin());
  step(rc_read, 2, 0x10);

  Bench::write<std::uint64_t>(bench.target, 0, 1);
  Bench::write<std::uint64_t>(local, 0, 1);
  Bench::write<std::uint64_t>(target, 0, 0x0102030405060709);
  step(rc_fetch_add, 3, 0x12);
  Bench::write<std::uint64_t>(local, 0, 0x0102030405060709);
  Bench::write<std::uint64_t>(target, 0, 0x1112131415161718);
  step(rc_compare_swap, 4, 0x11);
}

TEST_CASE("the model executes libmlx5's DC WQE") {
  Bench bench({.options = {.dc_key = 0xa1a2a3a4a5a6a7a8}, .type = hal::QueueType::dci});
  auto target = bench.target;
  std::copy_n(bench.local.begin(), 256, target.begin());
  check_runs(bench, dc_write, 0, 0x08);
  CHECK(bench.target == target);
}

// libmlx5 has no builder for masked atomics. These follow the layout that UCX and NVSHMEM use.

TEST_CASE("4-byte atomics are masked ones") {
  const auto check = [](AtomicOp op, const std::string& opcode, const std::string& operands) {
    check_bytes(built({0x1234}, rc, AtomicBody<std::uint32_t>(op, 0x01020304, 0x0a0b0c0d, here)),
                "081234" + opcode + " 00010104 00000008 00000000 00000000 20000000 0000025a " +
                    "00000000 " + operands + " 00000004 0000015a 00000000 10000000");
  };
  check(AtomicOp::add, "15", "01020304 00000000 xxxxxxxx xxxxxxxx");
  check(AtomicOp::bit_xor, "15", "01020304 ffffffff xxxxxxxx xxxxxxxx");
  check(AtomicOp::swap, "14", "01020304 xxxxxxxx ffffffff 00000000");
  check(AtomicOp::bit_and, "14", "01020304 xxxxxxxx fefdfcfb 00000000");
  check(AtomicOp::bit_or, "14", "01020304 xxxxxxxx 01020304 00000000");
  check(AtomicOp::compare_swap, "14", "01020304 0a0b0c0d ffffffff ffffffff");
}

TEST_CASE("8-byte atomics other than add and compare-swap are masked ones") {
  const auto check = [](AtomicOp op, const std::string& start, const std::string& rest) {
    check_bytes(built({0x1234}, rc, AtomicBody<std::uint64_t>(op, 0x0102030405060708, 0, here)),
                start + " 00000008 00000000 00000000 20000000 0000025a 00000000 01020304 " +
                    "05060708 " + rest + " 00000008 0000015a 00000000 10000000");
  };
  check(AtomicOp::bit_xor, "09123415 00010104", "ffffffff ffffffff");
  const std::string swap = "09123414 00010105";
  check(AtomicOp::swap, swap, "xxxxxxxx xxxxxxxx ffffffff ffffffff 00000000 00000000");
  check(AtomicOp::bit_and, swap, "xxxxxxxx xxxxxxxx fefdfcfb faf9f8f7 00000000 00000000");
  check(AtomicOp::bit_or, swap, "xxxxxxxx xxxxxxxx 01020304 05060708 00000000 00000000");
}

TEST_CASE("WQEs have the sizes that mlx5 gives them") {
  struct Sizes {
    std::uint32_t vector, transfer, inline_base, snug_inline, snug_wqebbs, atomic, wide_swap;
  };
  const mlx5::AddressVector vector{};
  const std::array<std::byte, 128> source{};
  // RC, DC compact and DC full.
  for (const Sizes sizes :
       {Sizes{0, 3, 2, 28, 1, 4, 5}, Sizes{1, 4, 3, 12, 1, 5, 6}, Sizes{3, 6, 5, 44, 2, 7, 8}}) {
    CAPTURE(sizes.vector);
    const auto segments = [&](const auto& body) {
      return built({}, {rc.memory, &vector, sizes.vector}, body).size() / 4;
    };
    const auto inlined = [&](std::uint32_t bytes) {
      return segments(InlineBody(source.data(), bytes));
    };
    CHECK(segments(TransferBody{detail::Direction::put, here, 1}) == sizes.transfer);
    CHECK(segments(TransferBody{detail::Direction::get, here, 1}) == sizes.transfer);
    CHECK(segments(detail::ValueBody{0, 8}) == sizes.transfer);
    CHECK(inlined(12) == sizes.transfer);

    const std::uint32_t capacity = InlineBody::capacity(sizes.vector);
    for (std::uint32_t bytes = 1; bytes <= capacity; ++bytes) {
      CHECK(inlined(bytes) == sizes.inline_base + (bytes + 4 + 15) / 16);
    }
    CHECK(inlined(sizes.snug_inline) == 4 * sizes.snug_wqebbs);
    CHECK(inlined(sizes.snug_inline + 1) > 4 * sizes.snug_wqebbs);
    CHECK(inlined(capacity) == 4 * detail::max_lane_wqebbs);

    for (const AtomicOp op : {AtomicOp::add, AtomicOp::bit_xor, AtomicOp::compare_swap}) {
      CHECK(segments(AtomicBody<std::uint32_t>(op, 1, 2, here)) == sizes.atomic);
      CHECK(segments(AtomicBody<std::uint64_t>(op, 1, 2, here)) == sizes.atomic);
    }
    for (const AtomicOp op : {AtomicOp::swap, AtomicOp::bit_and, AtomicOp::bit_or}) {
      CHECK(segments(AtomicBody<std::uint32_t>(op, 1, 2, here)) == sizes.atomic);
      CHECK(segments(AtomicBody<std::uint64_t>(op, 1, 2, here)) == sizes.wide_swap);
    }
  }
}

TEST_CASE("the decoder describes libmlx5's WQEs") {
  const auto described = [](const std::string& dump, hal::QueueType type) {
    const auto bytes = bytes_of(parsed(dump));
    hal::Wqe wqe;
    REQUIRE_FALSE(hal::decode(bytes, type, wqe));
    return hal::describe(wqe);
  };
  CHECK(described(rc_inline_write, hal::QueueType::rc) ==
        "write 20 B inline, remote 0x20000000 key 0x25a, signalled");
  CHECK(described(dc_write, hal::QueueType::dci) ==
        "write 256 B, remote 0x20000000 key 0x25a, local 0x10000000 key 0x15a, DCT 0x103 (full "
        "AV), signalled");
}

}  // namespace
}  // namespace belfry::test::bytes_test
