#pragma once

#include <string>

#include "src/cli/decode/explain.hpp"

namespace belfry::cli::decode {

struct Request {
  std::string path = "-";
  Options options{};
};

/// `belfry decode`. Gives 1 if a WQE is invalid, and throws Error if the input is unreadable.
int run(const Request& request);

}  // namespace belfry::cli::decode
