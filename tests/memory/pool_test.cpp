#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include <belfry/allocator.hpp>

#include "hal/base/scheduler.hpp"
#include "tests/memory/fake_source.hpp"

namespace belfry::test::pool_test {
namespace {

using doctest::Contains;
constexpr MemoryKind device = MemoryKind::device;
constexpr MemoryKind pinned = MemoryKind::pinned;
constexpr std::size_t most = ~std::size_t{0};

TEST_CASE("a size class holds its request and wastes a bounded part") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const std::size_t bytes = (random() >> (1 + random() % 63)) + 1;
    const std::size_t size = MemoryPool::block_size(bytes);
    REQUIRE(size >= bytes);
    REQUIRE(size - bytes < std::clamp<std::size_t>(bytes / 8, 256, 16 << 20));
    REQUIRE(MemoryPool::block_size(size) == size);
  }
  CHECK(MemoryPool::block_size(most) == most);
}

TEST_CASE("a freed block is kept, and serves only its own size class, kind and GPU") {
  FakeSource source;
  MemoryPool pool(source);
  void* block = pool.allocate(device, 1, 1000);
  pool.deallocate(block);
  CHECK(source.blocks() == 1);
  CHECK(pool.stats().bytes_cached == 1024);

  CHECK(pool.allocate(device, 0, 1000) != block);
  CHECK(pool.allocate(pinned, 1, 1000) != block);
  CHECK(pool.allocate(device, 1, 1025) != block);
  CHECK(pool.allocate(device, 1, 768) != block);
  CHECK(pool.allocate(device, 1, 769) == block);
  CHECK(source.requests() == 5);

  const PoolStats one = pool.stats(device, 1);
  CHECK(one.hits == 1);
  CHECK(one.misses == 3);
  CHECK(one.blocks_in_use == 3);
  CHECK(one.bytes_in_use == 1024 + 1280 + 768);
  CHECK(one.blocks_cached == 0);
  CHECK(pool.stats().misses == 5);
}

TEST_CASE("trim releases the cached blocks and no others") {
  FakeSource source;
  MemoryPool pool(source);
  void* kept = pool.allocate(device, 0, 256);
  pool.deallocate(pool.allocate(device, 0, 256));
  pool.deallocate(pool.allocate(pinned, 3, 512));
  CHECK(pool.trim() == 768);
  CHECK(pool.trim() == 0);
  CHECK(source.blocks() == 1);
  CHECK(source.holds(kept, 256));
  CHECK(pool.stats().blocks_cached == 0);
}

TEST_CASE("a pool with no room releases the blocks that compete for it, and tries again") {
  FakeSource source(4096);
  MemoryPool pool(source);
  for (const MemoryKind kind : {device, pinned}) {
    for (const int gpu : {0, 1}) pool.deallocate(pool.allocate(kind, gpu, 2048));
  }
  CHECK(source.holds(pool.allocate(device, 0, 4096), 4096));
  CHECK(pool.stats(device, 0).blocks_cached == 0);
  CHECK(pool.stats().blocks_cached == 3);
  CHECK(source.holds(pool.allocate(pinned, 0, 4096), 4096));
  CHECK(pool.stats().blocks_cached == 1);
  CHECK(pool.stats(device, 1).blocks_cached == 1);
}

TEST_CASE("a pool that still has no room throws a bad_alloc that says why, and goes on") {
  FakeSource source(4096);
  MemoryPool pool(source);
  void* block = pool.allocate(device, 2, 3072);
  CHECK_THROWS_WITH_AS(static_cast<void>(pool.allocate(device, 2, 2000)),
                       Contains("2000 bytes of memory on GPU 2, where the pool has 3072 in use"),
                       std::bad_alloc);
  CHECK(pool.stats().misses == 1);
  pool.deallocate(block);
  CHECK(source.holds(pool.allocate(device, 2, 2000), 2000));
}

TEST_CASE("an impossible request is refused without emptying the cache") {
  FakeSource source;
  MemoryPool pool(source);
  pool.deallocate(pool.allocate(device, 0, 1));
  CHECK(pool.allocate(device, 0, 0) == nullptr);
  for (const std::size_t bytes : {most, most - 300, most / 2 + 1}) {
    CHECK_THROWS_AS(static_cast<void>(pool.allocate(device, 0, bytes, 4096)), OutOfMemory);
  }
  for (const std::size_t alignment : {0, 3, 768}) {
    CHECK_THROWS_WITH_AS(static_cast<void>(pool.allocate(device, 0, 1, alignment)),
                         Contains("power of two"), Error);
  }
  CHECK(source.requests() == 1);
  CHECK(pool.stats().blocks_cached == 1);
}

TEST_CASE("any alignment is met within the block, whether it is new or cached") {
  FakeSource source;
  MemoryPool pool(source);
  for (std::size_t alignment = 1; alignment <= 1 << 20; alignment *= 2) {
    for (int round = 0; round < 2; ++round) {
      void* memory = pool.allocate(device, 0, 256, alignment);
      CHECK(is_aligned(memory, alignment));
      CHECK(source.holds(memory, 256));
      pool.deallocate(memory);
    }
  }
  CHECK(pool.stats().hits > pool.stats().misses);
}

TEST_CASE("freeing twice, or what is not the pool's, is an error that changes nothing") {
  FakeSource source;
  MemoryPool pool(source);
  auto* block = static_cast<std::byte*>(pool.allocate(pinned, 0, 512));
  CHECK_THROWS_WITH_AS(pool.deallocate(block + 256), Contains("not from this pool"), Error);
  pool.deallocate(block);
  CHECK_THROWS_WITH_AS(pool.deallocate(block), Contains("freed already"), Error);
  pool.deallocate(nullptr);
  CHECK(pool.stats().blocks_cached == 1);
}

std::unique_ptr<hal::TaskHandle> start(std::function<void()> body) {
  return hal::scheduler().spawn("pool-test", {}, std::move(body));
}

template <class Predicate>
void poll_until(Predicate ready) {
  for (std::uint32_t attempt = 0; !ready(); ++attempt) hal::scheduler().pause(attempt);
}

TEST_CASE("a trim that waits for kernels holds up only an allocation that needs its room") {
  FakeSource source(4096);
  std::atomic<bool> releasing = false;
  std::atomic<bool> kernel_ended = false;
  source.before_release = [&] {
    releasing = true;
    poll_until([&] { return kernel_ended.load(); });
  };
  MemoryPool pool(source);
  pool.deallocate(pool.allocate(device, 0, 3072));
  const auto trimmer = start([&] { pool.trim(); });
  poll_until([&] { return releasing.load(); });

  pool.deallocate(pool.allocate(pinned, 0, 256));
  pool.deallocate(pool.allocate(pinned, 0, 256));
  CHECK(pool.stats().hits == 1);

  const std::size_t requests = source.requests();
  const auto needy = start([&] { CHECK_NOTHROW(pool.deallocate(pool.allocate(device, 0, 2048))); });
  poll_until([&] { return source.requests() > requests; });
  kernel_ended = true;
}

TEST_CASE("threads that allocate, free and trim at once never share a block") {
  constexpr int threads = 4;
  constexpr int rounds = 3000;
  FakeSource source;
  MemoryPool pool(source);
  std::atomic<int> overwritten = 0;
  std::vector<std::unique_ptr<hal::TaskHandle>> tasks;
  tasks.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    tasks.push_back(start([&, thread] {
      std::mt19937 random(thread);
      for (int round = 0; round < rounds; ++round) {
        const std::size_t bytes = 1 + random() % 1500;
        auto* block = static_cast<char*>(pool.allocate(pinned, round % 2, bytes));
        std::memset(block, thread, bytes);
        if (random() % 64 == 0) pool.trim();
        hal::scheduler().pause(0);
        if (!std::all_of(block, block + bytes, [&](char c) { return c == thread; })) ++overwritten;
        pool.deallocate(block);
      }
    }));
  }
  tasks.clear();
  CHECK(overwritten == 0);
  const PoolStats stats = pool.stats();
  CHECK(stats.hits + stats.misses == threads * rounds);
  CHECK(stats.misses == source.requests());
  CHECK(stats.blocks_in_use == 0);
  CHECK(stats.blocks_cached == source.blocks());
}

}  // namespace
}  // namespace belfry::test::pool_test
