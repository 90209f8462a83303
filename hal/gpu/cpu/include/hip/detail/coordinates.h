// dim3, and the variables that tell a thread where it is.
#pragma once

#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

struct dim3 {
  std::uint32_t x;
  std::uint32_t y;
  std::uint32_t z;

  constexpr dim3(std::uint32_t width = 1, std::uint32_t height = 1, std::uint32_t depth = 1)
      : x(width), y(height), z(depth) {}

  [[nodiscard]] constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
};

}  // namespace belfry_cpu

namespace belfry::hal::executor {

struct Coordinates {
  std::uint32_t x;
  std::uint32_t y;
  std::uint32_t z;

  constexpr operator dim3() const { return {x, y, z}; }
};

// Copies of the running lane's values, rewritten at each switch. They are plain variables so that
// printf, templates and gdb take them, and programs may use the same names for their own.
[[gnu::tls_model("initial-exec")]] extern __thread Coordinates threadIdx;
[[gnu::tls_model("initial-exec")]] extern __thread Coordinates blockIdx;
[[gnu::tls_model("initial-exec")]] extern __thread Coordinates blockDim;
[[gnu::tls_model("initial-exec")]] extern __thread Coordinates gridDim;
[[gnu::tls_model("initial-exec")]] extern __thread int warpSize;

}  // namespace belfry::hal::executor
// NOLINTEND(readability-identifier-naming)
