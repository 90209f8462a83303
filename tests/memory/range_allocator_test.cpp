#include "src/runtime/memory/range_allocator.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <vector>

namespace belfry::test::range_allocator_test {
namespace {

constexpr std::size_t granule = RangeAllocator::granule;
constexpr std::size_t granules = 300;

std::size_t granules_in(std::size_t bytes) { return (bytes + granule - 1) / granule; }

/// The plain reference, in granules.
struct Bitmap {
  std::vector<bool> used = std::vector<bool>(granules);
  std::vector<bool> border_before = std::vector<bool>(granules + 1);
  std::map<std::size_t, std::size_t> ranges;

  void mark(std::size_t first, std::size_t count, bool value) {
    for (std::size_t i = first; i < first + count; ++i) used.at(i) = value;
  }
  /// How long a range could be that started at `first`.
  [[nodiscard]] std::size_t room_at(std::size_t first) const {
    std::size_t end = first;
    while (end < granules && !used[end] && (end == first || !border_before[end])) ++end;
    return end - first;
  }
  [[nodiscard]] std::size_t most_room(std::size_t step) const {
    std::size_t most = 0;
    for (std::size_t i = 0; i < granules; i += step) most = std::max(most, room_at(i));
    return most;
  }
  [[nodiscard]] bool is_inside_a_range(std::size_t at) const {
    return at < granules && used[at] && !ranges.contains(at);
  }
};

struct Walk {
  std::mt19937 random;
  RangeAllocator allocator{granules * granule + granule - 1};
  Bitmap bitmap{};
  int refused = 0;
  int grown = 0;

  std::size_t some_bytes() { return 1 + random() % (granule << random() % 7); }
  auto some_range() { return std::next(bitmap.ranges.begin(), random() % bitmap.ranges.size()); }

  void allocate() {
    const std::size_t bytes = some_bytes();
    const std::size_t count = granules_in(bytes);
    const std::size_t alignment = std::size_t{1} << random() % 14;
    const auto offset = allocator.allocate(bytes, alignment);
    REQUIRE(offset.has_value() == (bitmap.most_room(granules_in(alignment)) >= count));
    if (!offset) {
      ++refused;
      return;
    }
    REQUIRE(*offset % std::max(alignment, granule) == 0);
    REQUIRE(bitmap.room_at(*offset / granule) >= count);
    bitmap.mark(*offset / granule, count, true);
    bitmap.ranges[*offset / granule] = count;
  }

  void release() {
    const auto [first, count] = *some_range();
    REQUIRE(allocator.size_of(first * granule) == count * granule);
    REQUIRE_FALSE(allocator.release(first * granule + 1));
    REQUIRE(allocator.release(first * granule));
    REQUIRE_FALSE(allocator.release(first * granule));
    bitmap.mark(first, count, false);
    bitmap.ranges.erase(first);
  }

  void resize() {
    const auto range = some_range();
    const std::size_t bytes = some_bytes();
    bitmap.mark(range->first, range->second, false);
    const bool fits = bitmap.room_at(range->first) >= granules_in(bytes);
    REQUIRE(allocator.resize(range->first * granule, bytes) == fits);
    if (fits && granules_in(bytes) > range->second) ++grown;
    if (fits) range->second = granules_in(bytes);
    bitmap.mark(range->first, range->second, true);
  }

  void change_borders() {
    if (random() % 8 == 0) {
      REQUIRE(allocator.remove_borders() == (std::ranges::count(bitmap.border_before, true) != 0));
      bitmap.border_before.assign(granules + 1, false);
    } else if (const std::size_t at = random() % (granules + 1); !bitmap.is_inside_a_range(at)) {
      allocator.add_border(at * granule);
      bitmap.border_before[at] = true;
    }
  }
};

TEST_CASE("ranges agree with a bitmap through allocation, release, resizing and borders") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    Walk walk{std::mt19937(seed)};
    for (int step = 0; step < 1500; ++step) {
      const auto choice = walk.random() % 10;
      if (choice < 4 || walk.bitmap.ranges.empty()) {
        walk.allocate();
      } else if (choice < 7) {
        walk.release();
      } else if (choice < 9) {
        walk.resize();
      } else {
        walk.change_borders();
      }
      REQUIRE(walk.allocator.largest_gap() == walk.bitmap.most_room(1) * granule);
    }
    CHECK(walk.refused > 0);
    CHECK(walk.grown > 0);
    while (!walk.bitmap.ranges.empty()) walk.release();
    walk.allocator.remove_borders();
    CHECK(walk.allocator.allocate(granules * granule, 1) == 0);
  }
}

TEST_CASE("a range takes the smallest gap that will do") {
  RangeAllocator allocator(100 * granule);
  std::vector<std::size_t> offsets;
  for (const std::size_t count : {5, 1, 3, 1, 2, 1}) {
    offsets.push_back(allocator.allocate(count * granule, 1).value());
  }
  for (const std::size_t gap : {0, 2, 4}) allocator.release(offsets[gap]);
  CHECK(allocator.allocate(3 * granule, 1) == offsets[2]);
}

TEST_CASE("sizes and alignments near the top of the address space do not wrap round") {
  constexpr std::size_t most = ~std::size_t{0};
  RangeAllocator allocator(100 * granule);
  REQUIRE(allocator.allocate(1, 1) == 0);
  CHECK_FALSE(allocator.allocate(most, 1));
  CHECK_FALSE(allocator.allocate(1, most / 2 + 1));
  CHECK_FALSE(allocator.resize(0, most));
  CHECK(allocator.largest_gap() == 99 * granule);
}

}  // namespace
}  // namespace belfry::test::range_allocator_test
