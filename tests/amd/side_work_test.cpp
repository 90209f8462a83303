// The host's copies, fills and atomics on GPU memory, on the stand-in HIP runtime.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/nic/atomic_update.hpp>

#include "tests/amd/stand_in_hip.hpp"

namespace belfry::test::side_work_test {
namespace {

namespace hip = stand_in_hip;
using Bytes = std::vector<std::uint8_t>;

const hal::GpuCalls& calls() { return hip::amd_calls(); }

/// The stand-in's GPU memory is the host's too, so a test can look at it directly.
template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  return {static_cast<T*>(calls().allocate_shared(0, count * sizeof(T))), calls().release};
}

Bytes pattern(std::size_t bytes) {
  Bytes made(bytes);
  for (std::size_t i = 0; i < bytes; ++i) made[i] = static_cast<std::uint8_t>(i % 251 + 1);
  return made;
}

/// Takes bytes to the GPU, across it and back, and clears them. Nothing around them may change.
void check_round_trip(std::size_t first_offset, std::size_t second_offset, std::size_t bytes) {
  INFO(bytes, " bytes at offsets ", first_offset, " and ", second_offset);
  const std::size_t room = bytes + 16;
  const auto first = allocate<std::uint8_t>(room);
  const auto second = allocate<std::uint8_t>(room);
  const Bytes sent = pattern(bytes);
  Bytes wanted(room);
  std::ranges::copy(sent, &wanted[second_offset]);
  Bytes back(room);
  calls().copy(0, first.get() + first_offset, sent.data(), bytes);
  calls().copy(0, second.get() + second_offset, first.get() + first_offset, bytes);
  calls().copy(0, &back[second_offset], second.get() + second_offset, bytes);
  CHECK(std::equal(wanted.begin(), wanted.end(), second.get()));
  CHECK((back == wanted));

  wanted = pattern(room);
  std::ranges::copy(wanted, first.get());
  std::fill_n(&wanted[first_offset], bytes, 0);
  calls().clear(0, first.get() + first_offset, bytes);
  CHECK(std::equal(wanted.begin(), wanted.end(), first.get()));
}

TEST_CASE("copies and fills change exactly their bytes, at any alignment and size") {
  for (std::size_t first = 0; first < 8; ++first) {
    for (const std::size_t second : {0, 1, 4, 6}) {
      for (const std::size_t bytes : {1, 2, 7, 8, 21, 1001}) check_round_trip(first, second, bytes);
    }
  }
  check_round_trip(3, 3, (4 << 20) + 70'001);  // More than the bounce buffer holds.
}

TEST_CASE(
    "the host's work passes a kernel that gets into its queue at the last moment, and is done "
    "once") {
  using enum hip::Overtaking;
  for (const hip::Overtaking how : {before, after, holding_lock}) {
    INFO("overtaking ", static_cast<int>(how));
    const auto words = allocate<std::uint64_t>(3);
    std::uint64_t* count = words.get();
    std::uint64_t* copied = count + 1;
    std::uint64_t* release = count + 2;

    hip::overtake(2, how, release, 1);
    CHECK(calls().update(0, count, {.adds = true, .bytes = 8, .value = 5}) == 0);
    hip::overtake(2, how, release, 1);
    const std::uint64_t seven = 7;
    calls().copy(0, copied, &seven, sizeof seven);
    CHECK(*copied == 7);

    // The launches that were stuck now run. They must neither add again nor copy over a new value.
    *copied = 8;
    __atomic_store_n(release, 1, __ATOMIC_RELEASE);
    hip::overtake(0, how, release, 1);
    REQUIRE(hip::drain());
    CHECK(*count == 5);
    CHECK(*copied == 8);
  }
}

TEST_CASE("the host's work passes kernels on every queue of the least and greatest priorities") {
  const auto word = allocate<std::uint64_t>(1);
  hip::spin_on_every_queue(hip::least_priority, word.get(), 1);
  hip::spin_on_every_queue(hip::greatest_priority, word.get(), 1);
  CHECK(calls().update(0, word.get(), {.adds = true, .bytes = 8, .value = 1}) == 0);
  REQUIRE(hip::drain());

  // The last stream that was free waits for the null stream.
  hip::spin_on_every_queue(0, word.get(), 2);
  CHECK(calls().update(0, word.get(), {.adds = true, .bytes = 8, .value = 1}) == 1);
  REQUIRE(hip::drain());
  CHECK(*word == 2);
}

TEST_CASE("a refused launch fails the host's work only if no other launch can do it") {
  const auto words = allocate<std::uint64_t>(2);
  const hal::AtomicUpdate add{.adds = true, .bytes = 8, .value = 1};
  hip::refuse_launch(0);
  CHECK_THROWS_WITH_AS(calls().update(0, words.get(), add),
                       doctest::Contains("could not run an atomic for the host"), Error);

  // The first launch is stuck, the second is refused, and the third gets through.
  std::uint64_t* release = words.get() + 1;
  hip::overtake(1, hip::Overtaking::before, release, 1);
  hip::refuse_launch(1);
  CHECK(calls().update(0, words.get(), add) == 0);
  __atomic_store_n(release, 1, __ATOMIC_RELEASE);
  REQUIRE(hip::drain());
  CHECK(*words == 1);
}

}  // namespace
}  // namespace belfry::test::side_work_test
