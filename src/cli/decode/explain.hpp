// Finds the WQEs in hex, and writes what each is.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "hal/nic/nic.hpp"
#include "src/cli/decode/hex.hpp"

namespace belfry::cli::decode {

/// What is not chosen is inferred.
struct Options {
  std::optional<hal::QueueType> transport{};
  std::optional<Order> order{};
};

struct Explanation {
  std::string text;
  std::size_t wqes = 0;
  std::size_t invalid = 0;
};

/// Throws Error if `hex` is unreadable or holds no WQE.
Explanation explain(std::string_view hex, const Options& options = {});

}  // namespace belfry::cli::decode
