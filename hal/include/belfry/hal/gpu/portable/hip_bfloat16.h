// <hip/hip_bfloat16.h>, for the CPU executor and CUDA. As on AMD GPUs, hip_bfloat16 is not
// __hip_bfloat16: its bits are public, and it is made only from a float, so a double rounds twice.
#pragma once

#include <cmath>
#include <cstdint>

#include <belfry/hal/gpu/float_format.hpp>

// NOLINTBEGIN(readability-identifier-naming)
struct hip_bfloat16 {
  // POSIX has a function of this name.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
  enum truncate_t { truncate };
#pragma GCC diagnostic pop

  std::uint16_t data;

  hip_bfloat16() = default;
  BELFRY_HD explicit hip_bfloat16(float value) : data(high_half(value, true)) {}
  BELFRY_HD explicit hip_bfloat16(float value, truncate_t) : data(high_half(value, false)) {}

  BELFRY_HD static hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }

  BELFRY_HD static hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return hip_bfloat16(value, truncate);
  }

  BELFRY_HD hip_bfloat16& operator=(float value) {
    data = high_half(value, true);
    return *this;
  }

  BELFRY_INLINE operator float() const {
    return belfry::hal::bit_cast<float>(std::uint32_t{data} << 16U);
  }

  BELFRY_HD friend hip_bfloat16 operator+(hip_bfloat16 a) { return a; }

  BELFRY_HD friend hip_bfloat16 operator-(hip_bfloat16 a) {
    a.data ^= 0x8000U;
    return a;
  }

#define BELFRY_BFLOAT16_OPERATOR(op)                                                \
  BELFRY_HD friend hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) {       \
    return hip_bfloat16(static_cast<float>(a) op static_cast<float>(b));            \
  }                                                                                 \
  BELFRY_HD friend hip_bfloat16& operator op##=(hip_bfloat16 & a, hip_bfloat16 b) { \
    return a = a op b;                                                              \
  }
  BELFRY_BFLOAT16_OPERATOR(+)
  BELFRY_BFLOAT16_OPERATOR(-)
  BELFRY_BFLOAT16_OPERATOR(*)
  BELFRY_BFLOAT16_OPERATOR(/)
#undef BELFRY_BFLOAT16_OPERATOR

  BELFRY_HD hip_bfloat16& operator++() { return *this += hip_bfloat16(1); }
  BELFRY_HD hip_bfloat16& operator--() { return *this -= hip_bfloat16(1); }

  BELFRY_HD hip_bfloat16 operator++(int) {
    const hip_bfloat16 before = *this;
    ++*this;
    return before;
  }

  BELFRY_HD hip_bfloat16 operator--(int) {
    const hip_bfloat16 before = *this;
    --*this;
    return before;
  }

  // As on AMD GPUs, these two hold if an operand is NaN. The other comparisons are float's.
  BELFRY_HD friend bool operator<=(hip_bfloat16 a, hip_bfloat16 b) { return !(a > b); }
  BELFRY_HD friend bool operator>=(hip_bfloat16 a, hip_bfloat16 b) { return !(a < b); }

 private:
  /// The format is a float's high half, which makes this much faster than FloatFormat.
  BELFRY_HD static std::uint16_t high_half(float value, bool to_nearest) {
    const auto bits = belfry::hal::bit_cast<std::uint32_t>(value);
    const std::uint32_t high = bits >> 16U;
    const std::uint32_t low = bits & 0xffffU;
    // A NaN whose payload is all in the low half must not become infinity.
    if (belfry::hal::FloatFormat<std::uint32_t, 23>::is_nan(bits)) {
      return static_cast<std::uint16_t>(high | (low != 0));
    }
    return static_cast<std::uint16_t>(high + (to_nearest && low + (high & 1U) > 0x8000));
  }
};
// NOLINTEND(readability-identifier-naming)

// HIP adds these overloads, and programs call them.
// NOLINTBEGIN(cert-dcl58-cpp,bugprone-std-namespace-modification)
namespace std {

BELFRY_HD constexpr bool isnan(hip_bfloat16 a) { return (a.data & 0x7fffU) > 0x7f80; }
BELFRY_HD constexpr bool isinf(hip_bfloat16 a) { return (a.data & 0x7fffU) == 0x7f80; }

}  // namespace std
// NOLINTEND(cert-dcl58-cpp,bugprone-std-namespace-modification)
