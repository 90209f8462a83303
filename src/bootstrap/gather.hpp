// Typed forms of the bootstrap's one collective.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

template <class T>
std::vector<T> values_in(const std::vector<std::byte>& bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  std::vector<T> all(bytes.size() / sizeof(T));
  if (!all.empty()) std::memcpy(static_cast<void*>(all.data()), bytes.data(), bytes.size());
  return all;
}

/// Every PE gives as many values, and gets everybody's in rank order.
template <class T>
std::vector<T> gather_each(Bootstrap& bootstrap, std::span<const T> mine) {
  return values_in<T>(bootstrap.allgather(std::as_bytes(mine)));
}

/// For finding the PE that differs. It may give nothing if none does.
template <class T>
std::vector<T> gather_unless_equal(Bootstrap& bootstrap, const T& mine) {
  return values_in<T>(bootstrap.allgather_unless_equal(std::as_bytes(std::span(&mine, 1))));
}

template <class T>
std::vector<T> gather(Bootstrap& bootstrap, const T& mine) {
  return gather_each(bootstrap, std::span<const T>(&mine, 1));
}

inline void meet_all(Bootstrap& bootstrap) { bootstrap.allgather({}); }

}  // namespace belfry
