// The two 16-bit floating-point formats, alone and in pairs. Arithmetic is done in double and
// rounded once, to nearest even.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "../hip_runtime.h"

namespace belfry::hal::executor {

template <int FractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  ShortFloat(T value) : bits_(round(static_cast<double>(value))) {}

  static ShortFloat from_bits(std::uint16_t bits) { return same_bits<ShortFloat>(bits); }

  operator float() const {
    const unsigned magnitude = bits_ & ~sign;
    const int exponent = static_cast<int>(magnitude >> FractionBits);
    const unsigned fraction = magnitude & (one - 1);
    float value = magnitude == infinity ? INFINITY : NAN;
    if (magnitude < infinity) {
      value = exponent == 0
                  ? std::ldexp(static_cast<float>(fraction), 1 - bias - FractionBits)
                  : std::ldexp(static_cast<float>(fraction | one), exponent - bias - FractionBits);
    }
    return (bits_ & sign) != 0 ? -value : value;
  }

  // Templates, so that with any other operand the value is taken as a float.
#define BELFRY_SHORT_OPERATOR(op)                                              \
  template <class T, std::enable_if_t<std::is_same_v<T, ShortFloat>, int> = 0> \
  ShortFloat operator op(T other) const {                                      \
    return static_cast<double>(*this) op static_cast<double>(other);           \
  }                                                                            \
  ShortFloat& operator op##=(ShortFloat other) { return *this = *this op other; }
  BELFRY_SHORT_OPERATOR(+)
  BELFRY_SHORT_OPERATOR(-)
  BELFRY_SHORT_OPERATOR(*)
  BELFRY_SHORT_OPERATOR(/)
#undef BELFRY_SHORT_OPERATOR

  ShortFloat operator-() const { return from_bits(static_cast<std::uint16_t>(bits_ ^ sign)); }

 private:
  static constexpr unsigned sign = 0x8000;
  static constexpr unsigned one = 1U << FractionBits;
  static constexpr unsigned infinity = sign - one;
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;

  static std::uint16_t round(double value) {
    unsigned magnitude = std::isnan(value) ? sign - 1 : infinity;
    const int exponent =
        std::fabs(value) < std::ldexp(1.0, 1 - bias) ? 1 - bias : std::ilogb(value);
    if (std::isfinite(value) && exponent <= bias) {
      // The leading 1, and a carry out of the fraction, add themselves to the exponent.
      const double steps = std::nearbyint(std::ldexp(std::fabs(value), FractionBits - exponent));
      magnitude = ((exponent + bias - 1) * one) + static_cast<unsigned>(steps);
    }
    return static_cast<std::uint16_t>(std::signbit(value) ? sign | magnitude : magnitude);
  }

  std::uint16_t bits_;
};

template <int FractionBits>
struct __attribute__((may_alias, aligned(4))) ShortPair {
  ShortFloat<FractionBits> x, y;

  ShortPair() = default;
  ShortPair(ShortFloat<FractionBits> low, ShortFloat<FractionBits> high) : x(low), y(high) {}

  ShortPair operator+(ShortPair other) const { return {x + other.x, y + other.y}; }
  ShortPair operator-(ShortPair other) const { return {x - other.x, y - other.y}; }
  ShortPair operator*(ShortPair other) const { return {x * other.x, y * other.y}; }
  ShortPair operator/(ShortPair other) const { return {x / other.x, y / other.y}; }
  ShortPair& operator+=(ShortPair other) { return *this = *this + other; }
  ShortPair& operator-=(ShortPair other) { return *this = *this - other; }
  ShortPair& operator*=(ShortPair other) { return *this = *this * other; }
  ShortPair& operator/=(ShortPair other) { return *this = *this / other; }
};

}  // namespace belfry::hal::executor

/// Defines the functions that have the same name for both formats.
#define BELFRY_SHORT_FLOAT_FUNCTIONS(One, Two)                                                 \
  inline One __hadd(One a, One b) { return a + b; }                                            \
  inline One __hsub(One a, One b) { return a - b; }                                            \
  inline One __hmul(One a, One b) { return a * b; }                                            \
  inline One __hdiv(One a, One b) { return a / b; }                                            \
  inline One __hfma(One a, One b, One c) { return std::fma(double{a}, double{b}, double{c}); } \
  inline One __hneg(One a) { return -a; }                                                      \
  inline One __habs(One a) { return std::fabs(float{a}); }                                     \
  inline One __hmax(One a, One b) { return std::fmax(float{a}, float{b}); }                    \
  inline One __hmin(One a, One b) { return std::fmin(float{a}, float{b}); }                    \
  inline bool __heq(One a, One b) { return a == b; }                                           \
  inline bool __hne(One a, One b) { return a < b || a > b; }                                   \
  inline bool __hlt(One a, One b) { return a < b; }                                            \
  inline bool __hle(One a, One b) { return a <= b; }                                           \
  inline bool __hgt(One a, One b) { return a > b; }                                            \
  inline bool __hge(One a, One b) { return a >= b; }                                           \
  inline bool __hisnan(One a) { return std::isnan(float{a}); }                                 \
  inline Two __hadd2(Two a, Two b) { return a + b; }                                           \
  inline Two __hsub2(Two a, Two b) { return a - b; }                                           \
  inline Two __hmul2(Two a, Two b) { return a * b; }                                           \
  inline Two __h2div(Two a, Two b) { return a / b; }                                           \
  inline Two __hfma2(Two a, Two b, Two c) {                                                    \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                                     \
  }                                                                                            \
  inline Two __hmax2(Two a, Two b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }            \
  inline Two __hmin2(Two a, Two b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }            \
  inline float __low2float(Two a) { return a.x; }                                              \
  inline float __high2float(Two a) { return a.y; }
