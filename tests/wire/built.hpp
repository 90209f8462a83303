// Runs the builder on a ring that no NIC reads.
#pragma once

#include <doctest/doctest.h>
#include <endian.h>

#include <cstdint>
#include <vector>

#include <belfry/detail/queue/build.hpp>

#include "tests/sim/bench.hpp"

namespace belfry::test {

namespace mlx5 = hal::mlx5;

inline detail::NicAddress named(std::uint64_t address, std::uint32_t key) {
  return {address, mlx5::Be32(key)};
}

/// Where the builder puts a WQE.
struct Spot {
  std::uint32_t wqebb = 0;
  std::uint32_t qpn = 0x101;
  std::uint32_t depth = 8;
  bool signalled = true;
};

/// The WQE's words, joined up if it wrapped. Checks that the rest of the ring is left alone.
template <class Body>
Words built(const Spot& spot, const detail::Destination& to, const Body& body) {
  constexpr std::uint32_t filler = 0xa5a5a5a5;
  std::vector<mlx5::Segment> ring(spot.depth * 4, {{filler, filler, filler, filler}});
  hal::QueuePair pair{};
  pair.ring = ring.data();
  pair.qpn = spot.qpn;
  pair.depth = spot.depth;
  detail::build_wqe(pair, spot.wqebb, spot.signalled, to, body);

  Words words;
  for (std::uint64_t i = 0; i < ring.size(); ++i) {
    for (const std::uint32_t word : ring[(spot.wqebb * 4ULL + i) % ring.size()].words) {
      words.push_back(be32toh(word));
    }
  }
  const std::size_t size = 4 * (words[1] & 0xff);
  REQUIRE(size <= words.size());
  CHECK(Words(words.begin() + size, words.end()) == Words(words.size() - size, filler));
  words.resize(size);
  return words;
}

inline std::vector<std::byte> bytes_of(const Words& words) {
  std::vector<std::byte> bytes;
  for (const std::uint32_t word : words) {
    for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<std::byte>(word >> shift));
  }
  return bytes;
}

/// The first segment alone is the compact form.
inline mlx5::AddressVector vector_of(const Words& words) {
  mlx5::AddressVector vector{};
  for (std::size_t i = 0; i < words.size(); ++i) {
    vector.segments[i / 4].words[i % 4] = htobe32(words[i]);
  }
  return vector;
}

}  // namespace belfry::test
