// Finds the WQEs and completions in pasted text, and writes what each is.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "hal/nic/nic.hpp"
#include "src/cli/decode/classify.hpp"
#include "src/cli/decode/hex.hpp"

namespace belfry::cli::decode {

/// What is not chosen is inferred.
struct Options {
  std::optional<hal::QueueType> transport{};
  std::optional<Order> order{};
  std::optional<Entry> entry{};  ///< What the hex is.
};

struct Counts {
  std::size_t valid = 0;
  std::size_t invalid = 0;
  std::size_t unchecked = 0;
  std::size_t errors = 0;
  std::size_t successes = 0;
  std::size_t ambiguous = 0;
  std::size_t suspect = 0;  ///< Those of the ambiguous that would be invalid as WQEs.

  [[nodiscard]] std::size_t wqes() const { return valid + invalid + unchecked; }
};

struct Explanation {
  std::string text;
  Counts counts;
};

/// Throws Error if `text` is unreadable, or holds neither a WQE nor a completion.
Explanation explain(std::string_view text, const Options& options = {});

}  // namespace belfry::cli::decode
