// Finds the failed completions that a log reports in words.
#pragma once

#include <span>
#include <vector>

#include "src/cli/decode/completion.hpp"
#include "src/cli/decode/lines.hpp"

namespace belfry::cli::decode {

std::vector<Completion> find_reports(std::span<const Line> lines);

}  // namespace belfry::cli::decode
