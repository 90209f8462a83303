#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// Collective. `mine` has, for each context, the number of a queue pair to each PE. Gives, for each
/// of those queue pairs, the number of its peer. A PE receives 8 bytes for each run of consecutive
/// numbers that any PE has. At any time it holds at most `buffer_bytes` of runs, or one run from
/// each PE if that is more.
std::vector<std::uint32_t> exchange_queue_numbers(Bootstrap& bootstrap,
                                                  std::span<const std::uint32_t> mine,
                                                  std::size_t buffer_bytes = std::size_t{4} << 20);

}  // namespace belfry
