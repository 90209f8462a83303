// Scans over a tile or over coalesced threads, and the operators that they share with reduce().
#pragma once

#include "../cooperative_groups.h"

// NOLINTBEGIN(readability-identifier-naming)
namespace cooperative_groups {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace belfry_cpu {

#define BELFRY_GROUP_OPERATOR(name, result)         \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
BELFRY_GROUP_OPERATOR(plus, a + b)
BELFRY_GROUP_OPERATOR(less, b < a ? b : a)
BELFRY_GROUP_OPERATOR(greater, a < b ? b : a)
BELFRY_GROUP_OPERATOR(bit_and, (a & b))
BELFRY_GROUP_OPERATOR(bit_or, a | b)
BELFRY_GROUP_OPERATOR(bit_xor, a ^ b)
#undef BELFRY_GROUP_OPERATOR

template <class Group, class T, class Combine = plus<T>>
T inclusive_scan(const Group& group, T value, Combine combine = {},
                 BelfrySite site = BelfrySite::here()) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const T earlier = group.shfl_up(value, distance, site);
    if (group.thread_rank() >= distance) value = combine(earlier, value);
  }
  return value;
}

template <class Group, class T, class Combine = plus<T>>
T exclusive_scan(const Group& group, T value, Combine combine = {},
                 BelfrySite site = BelfrySite::here()) {
  const T earlier =
      group.shfl_up(cooperative_groups::inclusive_scan(group, value, combine, site), 1, site);
  return group.thread_rank() == 0 ? T{} : earlier;
}

}  // namespace belfry_cpu
}  // namespace cooperative_groups
// NOLINTEND(readability-identifier-naming)
