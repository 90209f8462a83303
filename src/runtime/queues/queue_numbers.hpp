#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// Collective. `mine` has, for each context, the number of a queue pair to each PE. Gives the
/// number of the other end of each. A PE receives 8 bytes for each run of consecutive numbers that
/// any PE has, but holds no more than `buffer_bytes` of them, or one from each PE, at a time.
std::vector<std::uint32_t> exchange_queue_numbers(Bootstrap& bootstrap,
                                                  std::span<const std::uint32_t> mine,
                                                  std::size_t buffer_bytes = std::size_t{4} << 20);

}  // namespace belfry
