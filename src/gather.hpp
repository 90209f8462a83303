// Typed forms of the bootstrap's one collective.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "src/bootstrap.hpp"

namespace belfry {

/// Every PE gives as many values, and gets everybody's in rank order.
template <class T>
std::vector<T> gather_each(Bootstrap& bootstrap, std::span<const T> mine) {
  static_assert(std::is_trivially_copyable_v<T>);
  const std::vector<std::byte> bytes = bootstrap.allgather(std::as_bytes(mine));
  std::vector<T> all(bytes.size() / sizeof(T));
  if (!all.empty()) std::memcpy(static_cast<void*>(all.data()), bytes.data(), bytes.size());
  return all;
}

template <class T>
std::vector<T> gather(Bootstrap& bootstrap, const T& mine) {
  return gather_each(bootstrap, std::span<const T>(&mine, 1));
}

inline void meet_all(Bootstrap& bootstrap) { bootstrap.allgather({}); }

}  // namespace belfry
