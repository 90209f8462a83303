// The builder, the decoder and the model agree on seeded random WQEs.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <random>

#include "src/runtime/queues/atomic_result.hpp"
#include "tests/wire/built.hpp"

namespace belfry::test::property_test {
namespace {

using detail::AtomicOp;

constexpr std::array all_ops{AtomicOp::add,     AtomicOp::bit_and, AtomicOp::bit_or,
                             AtomicOp::bit_xor, AtomicOp::swap,    AtomicOp::compare_swap};

/// Builds WQEs with random fields at one place in a ring, and decodes them.
class RoundTrip {
 public:
  RoundTrip(std::uint32_t depth, std::uint32_t position, std::uint32_t vector_segments)
      : random_(depth << 16 | position << 8 | vector_segments),
        depth_(depth),
        position_(position),
        vector_segments_(vector_segments) {}

  /// Gives how many of its WQEs wrapped.
  int run() {
    check_transfer(detail::Direction::put, hal::Verb::write);
    check_transfer(detail::Direction::get, hal::Verb::read);
    for (std::uint32_t n = 1; n <= detail::InlineBody::capacity(vector_segments_); ++n) {
      // On the heap and no longer than it must be, so that a sanitizer sees any overrun.
      std::vector<std::byte> source(n);
      std::ranges::generate(source, [&] { return static_cast<std::byte>(random_()); });
      check_inline(detail::InlineBody(source.data(), n), source);
    }
    for (const std::uint32_t n : {1, 2, 4, 8}) {
      const std::uint64_t value = random_();
      check_inline(detail::ValueBody{value, n}, std::as_bytes(std::span(&value, 1)).first(n));
    }
    for (const AtomicOp op : all_ops) {
      check_atomic<std::uint32_t>(op);
      check_atomic<std::uint64_t>(op);
    }
    return wrapped_;
  }

 private:
  std::uint32_t random32() { return static_cast<std::uint32_t>(random_()); }

  template <class Body>
  void send(const Body& body, hal::Verb verb) {
    const Spot spot{random32() * depth_ + position_, random32() >> 8, depth_, random_() % 2 == 0};
    const bool full = vector_segments_ == 3;
    const Words address{random32(), random32(), random32() >> 8 | (full ? 1U << 31 : 0),
                        random32()};
    const mlx5::AddressVector vector = vector_of(address);
    const std::uint64_t there = random_();
    const std::uint32_t key = random32();
    bytes_ = bytes_of(built(spot, {named(there, key), &vector, vector_segments_}, body));
    if (position_ * 64 + bytes_.size() > depth_ * 64ULL) ++wrapped_;

    const auto type = vector_segments_ == 0 ? hal::QueueType::rc : hal::QueueType::dci;
    REQUIRE_FALSE(hal::decode(bytes_, type, wqe_));
    CHECK(wqe_.verb == verb);
    CHECK(wqe_.control.index == spot.wqebb % 65536);
    CHECK(wqe_.control.qpn == spot.qpn);
    CHECK(wqe_.control.signalled == spot.signalled);
    CHECK(wqe_.control.wqebbs() <= detail::max_lane_wqebbs);
    CHECK(wqe_.remote_address == there);
    CHECK(wqe_.rkey == key);
    REQUIRE(wqe_.dc.has_value() == (vector_segments_ != 0));
    if (!wqe_.dc) return;
    CHECK(wqe_.dc->key == (std::uint64_t{address[0]} << 32 | address[1]));
    CHECK(wqe_.dc->target == (address[2] & 0xffffff));
    CHECK(wqe_.dc->full == full);
    CHECK(wqe_.dc->lid == (address[3] & 0xffff));
  }

  void check_buffer(detail::NicAddress local, std::uint32_t bytes) const {
    REQUIRE(wqe_.buffer_count == 1);
    CHECK(wqe_.buffers()[0].address == local.address);
    CHECK(wqe_.buffers()[0].key == local.key.host());
    CHECK(wqe_.buffers()[0].bytes == bytes);
  }

  void check_transfer(detail::Direction direction, hal::Verb verb) {
    const detail::TransferBody body{
        direction, {random_(), mlx5::Be32(random32())}, random32() % (1U << 30) + 1};
    send(body, verb);
    check_buffer(body.local, body.bytes);
  }

  template <class Body>
  void check_inline(const Body& body, std::span<const std::byte> source) {
    send(body, hal::Verb::write);
    CHECK(std::ranges::equal(wqe_.inline_data, source));
  }

  template <class Word>
  void check_atomic(AtomicOp op) {
    const auto value = static_cast<Word>(random_());
    const auto compare = static_cast<Word>(random_());
    const detail::NicAddress reply{random_(), mlx5::Be32(random32())};
    send(detail::AtomicBody<Word>(op, value, compare, reply), hal::Verb::atomic);
    check_buffer(reply, sizeof(Word));
    for (const Word old : {compare, static_cast<Word>(random_())}) {
      CHECK(static_cast<Word>(wqe_.atomic.applied_to(old)) == result_of(op, old, value, compare));
    }
  }

  std::mt19937_64 random_;
  std::uint32_t depth_;
  std::uint32_t position_;
  std::uint32_t vector_segments_;
  std::vector<std::byte> bytes_;
  hal::Wqe wqe_;
  int wrapped_ = 0;
};

TEST_CASE("the decoder reads back what the builder wrote, at every place in the ring") {
  for (const std::uint32_t vector_segments : {0, 1, 3}) {
    for (const std::uint32_t depth : {2, 4, 16}) {
      for (std::uint32_t position = 0; position < depth; ++position) {
        INFO("AV ", vector_segments, ", WQEBB ", position, " of ", depth);
        const int wrapped = RoundTrip(depth, position, vector_segments).run();
        CHECK((wrapped > 0) == (position == depth - 1));
      }
    }
  }
}

TEST_CASE("the decoder explains any random WQE, and refuses it when it is cut short") {
  std::mt19937 random(1);
  constexpr std::array opcodes{0x00U, 0x08U,       0x10U,       0x11U,       0x12U,
                               0x23U, 0x08000014U, 0x09000014U, 0x08000015U, 0x09000015U};
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    const auto segments = static_cast<std::uint32_t>(1 + random() % 17);
    Words words(4 * segments);
    for (std::uint32_t& word : words) word = random() & 0x8000000f;
    words[0] = opcodes.at(random() % opcodes.size());
    words[1] = segments;
    const auto bytes = bytes_of(words);
    const auto type = round % 2 == 0 ? hal::QueueType::rc : hal::QueueType::dci;
    hal::Wqe wqe;
    const auto defect = hal::decode(bytes, type, wqe);
    CHECK_FALSE((defect ? defect->reason : hal::describe(wqe)).empty());
    accepted += defect ? 0 : 1;
    CHECK(hal::decode(std::span(bytes).first(random() % bytes.size()), type, wqe));
  }
  CHECK(accepted > 100);
}

TEST_CASE_TEMPLATE("each atomic does on the model what it does in C++", Word, std::uint32_t,
                   std::uint64_t) {
  constexpr Word top = Word{1} << (8 * sizeof(Word) - 1);
  std::mt19937_64 random(sizeof(Word));
  const std::array<Word, 6> values{
      0, 1, top, ~Word{0}, static_cast<Word>(random()), static_cast<Word>(random())};
  for (const Setup& setup : {Setup{}, Setup{.type = hal::QueueType::dci},
                             Setup{.options = {.roce = true}, .type = hal::QueueType::dci}}) {
    Bench bench(setup);
    const mlx5::AddressVector vector = bench.sender.address_vector(0);
    const std::uint32_t segments =
        setup.type == hal::QueueType::rc ? 0 : bench.sender.traits().address_segments;
    // Two-WQEBB WQEs start at odd WQEBBs from here on, so some of them wrap.
    bench.run(bench.wqe(Op::nop, {}));

    const auto check = [&](AtomicOp op, Word old, Word value, Word compare) {
      const std::size_t at = random() % 4 * sizeof(Word);
      Bench::write(bench.target, at, old);
      auto target = bench.target;
      auto local = bench.local;
      Bench::write(target, at, result_of(op, old, value, compare));
      Bench::write(local, at, sizeof(Word) == 4 ? hal::swap_bytes(old) : old);
      detail::build_wqe(
          bench.pair, static_cast<std::uint32_t>(bench.next_wqebb), true,
          {named(remote_address + at, rkey), &vector, segments},
          detail::AtomicBody<Word>(op, value, compare, named(local_address + at, lkey)));
      const mlx5::Segment& control = bench.pair.ring[bench.next_wqebb % bench.pair.depth * 4];
      bench.next_wqebb += ((be32toh(control.words[1]) & 0xff) + 3) / 4;
      bench.ring();
      REQUIRE(bench.await().kind == 0);
      CHECK(bench.target == target);
      CHECK(bench.local == local);
    };
    for (const AtomicOp op : all_ops) {
      for (const Word old : values) {
        for (const Word value : values) {
          INFO("op ", static_cast<int>(op), " of ", old, " with ", value, ", AV ", segments);
          for (const Word compare : {old, old ^ 1, old ^ top}) check(op, old, value, compare);
        }
      }
    }
    if (segments != 0) CHECK(bench.sender.marks().wrapped_wqes > 0);
  }
}

/// Has `count` lanes fill a shared WQE that starts in the last WQEBB of a dirty ring.
void check_shared(std::uint32_t size, std::uint32_t count) {
  std::array<mlx5::Segment, 16> ring{};
  const std::span bytes = std::as_writable_bytes(std::span(ring));
  std::ranges::fill(bytes, std::byte{0xff});
  hal::QueuePair pair{};
  pair.ring = ring.data();
  pair.depth = 4;
  const detail::SharedBody body(size * count);
  detail::build_wqe(pair, 3, true, {named(0x1000, 7), nullptr, 0}, body);
  std::vector<std::byte> expected;
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint64_t value = (i + 1) * 0x9e3779b97f4a7c15;
    detail::SharedBody::write_value(pair, 3, 0, i, {value, size});
    std::ranges::copy(std::as_bytes(std::span(&value, 1)).first(size),
                      std::back_inserter(expected));
  }

  std::rotate(ring.begin(), ring.begin() + 12, ring.end());
  hal::Wqe wqe;
  REQUIRE_FALSE(hal::decode(bytes, hal::QueueType::rc, wqe));
  CHECK(std::ranges::equal(wqe.inline_data, expected));
  CHECK(wqe.control.wqebbs() == detail::wqebbs_for(2 + body.segments));
  const std::span padding =
      bytes.first(std::size_t{16} * wqe.control.segments).subspan(36 + expected.size());
  CHECK(std::ranges::count(padding, std::byte{0}) == std::ssize(padding));
}

TEST_CASE("a shared WQE holds each lane's value and zero padding, across the ring's end") {
  for (const std::uint32_t size : {1, 2, 4, 8}) {
    for (std::uint32_t count = 2; count * size <= 220; ++count) check_shared(size, count);
  }
}

}  // namespace
}  // namespace belfry::test::property_test
