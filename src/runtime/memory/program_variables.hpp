#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/nic/nic.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/runtime/memory/region_tables.hpp"

namespace belfry {

/// Makes the executable's global and static variables symmetric, for host threads. They stay
/// private memory, so even a PE of the same node reaches them by NIC. Those of shared libraries are
/// not included, since a PE may load any libraries in any order.
class ProgramVariables {
 public:
  /// The most stretches, with a hole or a change of protection between them, in an executable.
  static constexpr std::size_t max_parts = 8;

  /// Collective.
  ProgramVariables(hal::Nic& nic, Bootstrap& bootstrap);

  /// The variables, then the constants.
  [[nodiscard]] std::vector<RegionPlan> plans() const;

 private:
  struct Part {
    detail::Region region{};
    std::unique_ptr<hal::Registration> registration;
    hal::Mkey lkey{};
    std::vector<hal::Mkey> rkeys;
    std::vector<std::byte*> copies;
  };
  std::vector<Part> parts_;
};

}  // namespace belfry
