#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace belfry {

/// Hands out ranges of offsets. It keeps nothing in the memory that they stand for, which peers can
/// overwrite, and the same calls give the same offsets on every PE.
class RangeAllocator {
 public:
  /// Every range starts and ends on a multiple of this, so no two share a cache line.
  static constexpr std::size_t granule = 128;

  explicit RangeAllocator(std::size_t capacity);

  /// Takes the smallest gap that will do. `bytes` is not 0, and `alignment` is a power of two.
  std::optional<std::size_t> allocate(std::size_t bytes, std::size_t alignment);
  /// Gives false, having done nothing, if no range starts there.
  bool release(std::size_t offset);

  /// Changes the length of the range that starts there, if it can stay where it is.
  bool resize(std::size_t offset, std::size_t bytes);

  /// No range will cross `offset`, which none does now.
  void add_border(std::size_t offset);
  /// Gives whether there were any.
  bool remove_borders();

  /// The length of the range that starts there.
  [[nodiscard]] std::optional<std::size_t> size_of(std::size_t offset) const;
  [[nodiscard]] std::size_t largest_gap() const;

 private:
  using Ranges = std::map<std::size_t, std::size_t>;  ///< Lengths by offset.

  void join_gaps_at(std::size_t offset);
  void add_gap(std::size_t offset, std::size_t bytes);
  void remove_gap(Ranges::iterator gap);

  std::set<std::size_t> borders_;
  Ranges used_;
  Ranges gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;  ///< Length, then offset.
};

}  // namespace belfry
