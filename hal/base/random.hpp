#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace belfry::hal {

/// SplitMix64. The standard's distributions and std::shuffle differ between libraries, and a seed
/// must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  /// One of many unrelated sequences that belong to a seed.
  Random(std::uint64_t seed, std::uint64_t stream)
      : state_(Random(Random(seed).next() + stream).next()) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
    return bits ^ (bits >> 31U);
  }

  unsigned below(unsigned bound) { return static_cast<unsigned>(((next() >> 32U) * bound) >> 32U); }
  bool one_in(unsigned odds) { return below(odds) == 0; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<unsigned>(choices.size()))];
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (auto left = static_cast<unsigned>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace belfry::hal
