// The latest steps by which threads passed order on, or tried to. No verdict of "unordered" rests
// on them. They show a report the chain that leads from one access to the other.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include <belfry/hal/base/ordering.hpp>

#include "sim/check/clock.hpp"
#include "sim/check/sources.hpp"

namespace belfry::sim::check {

struct Step {
  enum class Kind : std::uint8_t { send, receive, fence, wave_barrier };
  enum class Means : std::uint8_t {
    store,   ///< A volatile or atomic store or load, of which a load sees only the last.
    modify,  ///< An atomic that also passes on what earlier ones sent.
    plain,
    call,      ///< A put, a remote atomic, a wait or a test.
    long_put,  ///< A put of several words, of which one is polled.
    lock,
    collective,
    message,  ///< Of MPI.
    object,   ///< Of the C library or of HIP.
    named_barrier,
  };

  Kind kind;
  Means means{};
  hal::Ordering ordering{__ATOMIC_ACQ_REL};
  SiteId site = 0;
  Epoch epoch;
  /// Joins a send to its receives. For a wave's barrier, its lanes.
  std::uint64_t medium = 0;
};

/// A medium's name, from numbers that together tell it from all others.
inline std::uint64_t medium_of(std::initializer_list<std::uint64_t> parts) {
  std::uint64_t hash = parts.size();
  for (const std::uint64_t part : parts) hash = (hash ^ part ^ hash >> 32) * 0x9e3779b97f4a7c15;
  return hash;
}

class History {
 public:
  struct Hop {
    Step send;
    Step receive;
  };

  void add(const Step& step);

  /// The shortest and soundest way from one point to a later one, whatever the scopes. Barriers in
  /// kernels and the order of a stream are followed but not listed. Nothing: there is no way.
  [[nodiscard]] std::optional<std::vector<Hop>> chain(const Epoch& from, const Epoch& to) const;
  /// The widest fence of that kind between two points of one block.
  [[nodiscard]] std::optional<Step> fence_between(const Epoch& from, const Epoch& to,
                                                  bool releases) const;

 private:
  static constexpr std::size_t capacity = std::size_t{1} << 17;

  std::vector<Step> steps_;
  std::size_t added_ = 0;
};

}  // namespace belfry::sim::check
