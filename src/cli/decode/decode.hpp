#pragma once

#include <string>

#include "src/cli/decode/explain.hpp"

namespace belfry::cli::decode {

struct Request {
  std::string path = "-";
  Options options{};
};

/// `belfry decode`. Gives 1 if a WQE is or may be invalid. Throws Error if it understands nothing.
int run(const Request& request);

}  // namespace belfry::cli::decode
