#include "tests/conformance/launched.hpp"

#include <cstdlib>

#include "src/launch/bootstrap.hpp"
#include "src/launch/variables.hpp"

namespace belfry::test {

std::optional<int> launched_rank() {
  static const Placement placement = launcher_placement();
  if (placement.size == 1 && std::getenv(launch::rank_variable) == nullptr) return std::nullopt;
  return placement.rank;
}

}  // namespace belfry::test
