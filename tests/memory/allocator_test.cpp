#include <array>
#include <list>
#include <memory_resource>
#include <numeric>
#include <vector>

#include <belfry/allocator.hpp>
#include <belfry/device_buffer.hpp>

#include "tests/memory/fake_source.hpp"

namespace belfry::test::allocator_test {
namespace {

using Vector = std::vector<int, PinnedAllocator<int>>;

static_assert(std::is_same_v<std::allocator_traits<PinnedAllocator<int>>::rebind_alloc<char>,
                             PinnedAllocator<char>>);
static_assert(!std::is_convertible_v<Allocator<int>, PinnedAllocator<int>>);
static_assert(std::is_nothrow_move_assignable_v<Vector>);
static_assert(!std::is_copy_constructible_v<DeviceBuffer<int>>);
static_assert(!std::is_copy_assignable_v<DeviceBuffer<int>>);
static_assert(std::is_nothrow_move_constructible_v<DeviceBuffer<int>>);

TEST_CASE("allocators are equal if their pool and GPU are, whatever their type") {
  FakeSource source;
  MemoryPool pool(source);
  MemoryPool other(source);
  source.device = 3;
  const Allocator<int> ints(pool);
  source.device = 0;
  const Allocator<char> chars = ints;
  CHECK((chars == ints));
  CHECK((ints == Allocator<int>(pool, 3)));
  CHECK((ints != Allocator<int>(pool)));
  CHECK((ints != Allocator<int>(other, 3)));
  Allocator<int>(chars).deallocate(ints.allocate(5), 5);
  CHECK(pool.stats(MemoryKind::device, 3).blocks_cached == 1);
}

TEST_CASE("standard containers work on pinned memory, and reuse it") {
  FakeSource source;
  MemoryPool pool(source);
  const PinnedAllocator<int> allocator(pool);
  for (int round = 0; round < 2; ++round) {
    const std::size_t requests = source.requests();
    Vector numbers(allocator);
    for (int i = 0; i < 1000; ++i) numbers.insert(numbers.begin(), i);
    CHECK(source.holds(numbers.data(), 1000 * sizeof(int)));
    const std::list<int, PinnedAllocator<int>> list(numbers.begin(), numbers.end(), allocator);
    CHECK(std::accumulate(list.begin(), list.end(), 0) == 499'500);
    CHECK(*std::allocate_shared<int>(allocator, 7) == 7);
    CHECK((source.requests() == requests) == (round == 1));
  }
  CHECK(pool.stats().blocks_in_use == 0);
}

TEST_CASE("the allocator goes with a container's memory when that is moved or swapped") {
  FakeSource source;
  MemoryPool first(source);
  MemoryPool second(source);
  Vector a(10, 1, PinnedAllocator<int>(first));
  Vector b(20, 2, PinnedAllocator<int>(second));
  a.swap(b);
  CHECK(&a.get_allocator().pool() == &second);
  b = a;
  CHECK(&b.get_allocator().pool() == &first);
  const int* memory = a.data();
  b = std::move(a);
  CHECK(b.data() == memory);
  CHECK(&b.get_allocator().pool() == &second);
  CHECK(first.stats().blocks_in_use == 0);
}

TEST_CASE("an allocator aligns an over-aligned type, and refuses a count that overflows") {
  struct alignas(4096) Page {
    char first;
  };
  FakeSource source;
  MemoryPool pool(source);
  const Allocator<Page> pages(pool);
  const Page* three = pages.allocate(3);
  CHECK(is_aligned(three, alignof(Page)));
  CHECK(source.holds(three, 3 * sizeof(Page)));
  CHECK_THROWS_AS(static_cast<void>(pages.allocate((std::size_t{1} << 52) + 1)),
                  std::bad_array_new_length);
  CHECK_THROWS_AS(static_cast<void>(pages.allocate(pages.max_size())), OutOfMemory);
}

TEST_CASE("a buffer frees its array once, however it is moved") {
  FakeSource source;
  MemoryPool pool(source);
  {
    DeviceBuffer first(100, Allocator<double>(pool, 2));
    const double* memory = first.data();
    CHECK(first.size_bytes() == 800);
    DeviceBuffer<double> second(std::move(first));
    CHECK(first.empty());  // NOLINT(bugprone-use-after-move)
    DeviceBuffer<double> third(1, Allocator<double>(pool, 1));
    third = std::move(second);
    CHECK(pool.stats(MemoryKind::device, 1).blocks_in_use == 0);
    DeviceBuffer<double>& same = third;
    third = std::move(same);
    CHECK(third.data() == memory);
    CHECK(third.size() == 100);
    CHECK(third.device() == 2);
    CHECK(DeviceBuffer(0, Allocator<int>(pool)).data() == nullptr);
    CHECK(DeviceBuffer<int>().device() == -1);
  }
  CHECK(pool.stats().blocks_in_use == 0);
  CHECK(pool.stats().blocks_cached == 2);
}

TEST_CASE("a buffer draws from any allocator, even one that cannot be assigned") {
  std::array<int, 64> arena{};
  std::pmr::monotonic_buffer_resource resource(arena.data(), sizeof arena);
  DeviceBuffer<int, std::pmr::polymorphic_allocator<int>> buffer(4);
  buffer = DeviceBuffer(16, std::pmr::polymorphic_allocator<int>(&resource));
  CHECK(buffer.data() == arena.data());
  buffer.reset();
  CHECK(buffer.data() == nullptr);
}

}  // namespace
}  // namespace belfry::test::allocator_test
