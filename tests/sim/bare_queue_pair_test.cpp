#include <doctest/doctest.h>
#include <endian.h>

#include <array>
#include <cstring>
#include <set>

#include <belfry/sim/bare_queue_pair.hpp>

#include "sim/model/manual_scheduler.hpp"
#include "tests/sim/bench.hpp"

namespace belfry::test::bare_queue_pair_test {
namespace {

using sim::BareQueuePair;
using Transport = BareQueuePair::Transport;

/// A signalled inline write of one word to address 0.
Words write_of(const BareQueuePair& queue, std::uint32_t key, std::uint32_t value) {
  const std::vector<std::byte> vector = queue.address_vector();
  Words middle(vector.size() / 4);
  std::ranges::copy(vector, reinterpret_cast<std::byte*>(middle.data()));
  const auto segments = static_cast<std::uint32_t>(3 + vector.size() / 16);
  return Words{htobe32(queue.next_index() << 8 | 8), htobe32(queue.number() << 8 | segments),
               htobe32(8), 0} +
         middle + Words{0, 0, htobe32(key), 0, htobe32(0x80000004), value, 0, 0};
}

void post(BareQueuePair& queue, const Words& wqe) { queue.post(wqe.data(), 4 * wqe.size()); }

TEST_CASE("a bare queue pair goes round its rings and counters on every transport") {
  for (const Transport transport : {Transport::rc, Transport::dc}) {
    for (const bool unusual : {false, true}) {
      BareQueuePair queue(transport, 4,
                          {.roce = unusual, .packets_only = unusual, .first_count = (1 << 24) - 5});
      std::uint32_t word = 0;
      const std::uint32_t key = queue.register_remote(&word, sizeof word, 0);
      for (std::uint32_t value = 1; value < 12; ++value) {
        const std::uint16_t index = queue.next_index();
        post(queue, write_of(queue, key, value));
        CHECK(queue.poll().value().wqe_index == index);
        CHECK(word == value);
        CHECK_FALSE(queue.poll());
      }
      CHECK(queue.errors().empty());
    }
  }
}

TEST_CASE("a bare queue pair's ring, record, doorbell and CQ can be used directly") {
  BareQueuePair queue(Transport::rc, 8, {.seed = 1});
  std::uint32_t word = 0;
  const Words wqe = write_of(queue, queue.register_remote(&word, sizeof word, 0), 7);
  const BareQueuePair::Rings rings = queue.rings();
  std::memcpy(rings.wqes, wqe.data(), 4 * wqe.size());
  *rings.record = htobe32(1);
  queue.run();
  CHECK(word == 0);
  queue.ring_doorbell(*static_cast<const std::uint64_t*>(rings.wqes));
  queue.run();
  CHECK(word == 7);
  CHECK(static_cast<const std::uint8_t*>(rings.cqes)[63] == 0);
}

TEST_CASE("a seed reorders a bare queue pair's writes, and always in the same way") {
  const auto last_to_land = [](std::uint64_t seed) {
    BareQueuePair queue(Transport::rc, 8, {.seed = seed});
    std::uint32_t word = 0;
    const std::uint32_t key = queue.register_remote(&word, sizeof word, 0);
    for (const std::uint32_t value : {1, 2}) post(queue, write_of(queue, key, value));
    queue.run();
    return word;
  };
  std::set<std::uint32_t> outcomes;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CHECK(last_to_land(seed) == last_to_land(seed));
    outcomes.insert(last_to_land(seed));
  }
  CHECK(outcomes == std::set<std::uint32_t>{1, 2});
}

TEST_CASE("a bare queue pair explains mistakes, with a CQE or without") {
  std::array<std::uint32_t, 2> words{};
  BareQueuePair queue(Transport::rc, 2);
  const std::uint32_t lkey = queue.register_local(words.data(), 4, 0);
  const std::uint32_t rkey = queue.register_remote(&words[1], 4, 0);
  SUBCASE("an lkey in place of an rkey") {
    post(queue, write_of(queue, lkey, 1));
    CHECK(queue.poll().value().syndrome == 0x13);
    CHECK(queue.errors() == Mentioning{"is not registered"});
  }
  SUBCASE("completions that nobody consumes") {
    for (int i = 0; i < 3; ++i) post(queue, write_of(queue, rkey, 1));
    CHECK(queue.errors() == Mentioning{"overran"});
  }
  SUBCASE("impossible arguments") {
    CHECK_THROWS_AS(post(queue, Words(33)), Error);
    CHECK_THROWS_AS(post(queue, {}), Error);
    CHECK_THROWS_AS(queue.register_local(nullptr, 1, 0), Error);
    CHECK_THROWS_AS(BareQueuePair(Transport::rc, 3), Error);
    CHECK_THROWS_AS(BareQueuePair(Transport::rc, 2, {.audit = true}), Error);
    CHECK_THROWS_AS(BareQueuePair(Transport::rc, 2, {.faults = {{sim::Fault::Kind::wrap}}}), Error);
  }
}

TEST_CASE("a manual scheduler refuses a wait that cannot end, and a thread") {
  sim::ManualScheduler scheduler;
  hal::Event event;
  const sim::ManualScheduler::InUse in_use(scheduler);
  CHECK_THROWS_AS(hal::wait_until(event, [] { return false; }), Error);
  CHECK_THROWS_AS(scheduler.spawn("task", {}, [] {}), Error);
}

}  // namespace
}  // namespace belfry::test::bare_queue_pair_test
