#pragma once

#include "scan.h"

// NOLINTBEGIN(readability-identifier-naming)
namespace cooperative_groups {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace belfry_cpu {

template <class Group, class T, class Combine>
T reduce(const Group& group, T value, Combine combine, BelfrySite site = BelfrySite::here()) {
  return group.shfl(cooperative_groups::inclusive_scan(group, value, combine, site),
                    group.size() - 1, site);
}

}  // namespace belfry_cpu
}  // namespace cooperative_groups
// NOLINTEND(readability-identifier-naming)
