#include "tests/conformance/launched.hpp"

#include <cstdlib>

#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/pe.hpp"
#include "src/settings/launcher_variables.hpp"

namespace belfry::test {

std::optional<int> launched_rank() {
  static const Placement placement = launcher_placement();
  if (placement.size == 1 && std::getenv(launch::rank_variable) == nullptr) return std::nullopt;
  return placement.rank;
}

std::size_t heap_capacity(const HostRuntime& runtime) { return runtime.pe().heap_capacity(); }

}  // namespace belfry::test
