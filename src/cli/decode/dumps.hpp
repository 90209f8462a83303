// Walks through dumps, and writes what each WQE in them is.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "src/cli/decode/completion.hpp"
#include "src/cli/decode/explain.hpp"

namespace belfry::cli::decode {

/// A paragraph of the output.
struct Section {
  std::size_t line;
  std::string text;
  std::optional<hal::WqeControl> wqe{};
};

struct Contents {
  std::vector<Section> sections;
  std::vector<Completion> cqes;
  Counts counts;
};

Contents read_dumps(const Hex& hex, const Options& options, bool is_log);

}  // namespace belfry::cli::decode
