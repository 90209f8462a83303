// The two 16-bit floating-point formats, alone and in pairs. Arithmetic is done in double, which is
// wide enough that rounding twice gives what rounding once would.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/gpu/float_format.hpp>

#include "dialect.h"

namespace belfry::hal::executor {

template <int FractionBits>
class ShortFloat {
  static constexpr bool is_half = FractionBits == 10;
  using Format = FloatFormat<std::uint16_t, FractionBits>;

  /// Makes an operator a template, so that with any other operand the value is taken as a float.
  template <class T>
  using IfSame = std::enable_if_t<std::is_same_v<T, ShortFloat>, int>;

 public:
  struct Raw {
    unsigned short x;
  };

  ShortFloat() = default;
  ShortFloat(Raw raw) : bits_(raw.x) {}

  template <class T>
  ShortFloat(T value, Rounding rounding) : bits_(Format::from(value, rounding)) {}

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  ShortFloat(T value) : bits_(Format::from(value)) {}

  static ShortFloat from_bits(std::uint16_t bits) { return Raw{bits}; }

  operator Raw() const { return {bits_}; }
  operator float() const { return Format::to_float(bits_); }

  template <class T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int> = 0>
  explicit operator T() const {
    return saturated_integer<T>(Format::to_float(bits_));
  }

#define BELFRY_SHORT_OPERATOR(op)                                    \
  template <class T, IfSame<T> = 0>                                  \
  ShortFloat operator op(T other) const {                            \
    return static_cast<double>(*this) op static_cast<double>(other); \
  }                                                                  \
  ShortFloat& operator op##=(ShortFloat other) { return *this = *this op other; }
  BELFRY_SHORT_OPERATOR(+)
  BELFRY_SHORT_OPERATOR(-)
  BELFRY_SHORT_OPERATOR(*)
  BELFRY_SHORT_OPERATOR(/)
#undef BELFRY_SHORT_OPERATOR

  ShortFloat operator+() const { return *this; }
  ShortFloat operator-() const { return from_bits(bits_ ^ Format::sign); }
  ShortFloat& operator++() { return *this += 1; }
  ShortFloat& operator--() { return *this -= 1; }

  ShortFloat operator++(int) {
    const ShortFloat before = *this;
    ++*this;
    return before;
  }

  ShortFloat operator--(int) {
    const ShortFloat before = *this;
    --*this;
    return before;
  }

  // In HIP, these two hold for halves if one is NaN. The other comparisons are float's.
  template <class T, IfSame<T> = 0, bool Cuda = is_cuda>
  bool operator<=(T other) const {
    return is_half && !Cuda ? !(*this > other) : float{*this} <= float{other};
  }

  template <class T, IfSame<T> = 0, bool Cuda = is_cuda>
  bool operator>=(T other) const {
    return other <= *this;
  }

 private:
  std::uint16_t bits_;
};

template <int FractionBits>
struct __attribute__((may_alias, aligned(4))) ShortPair {
  using One = ShortFloat<FractionBits>;

  struct alignas(4) Raw {
    unsigned short x, y;
  };

  One x, y;

  ShortPair() = default;
  ShortPair(One low, One high) : x(low), y(high) {}
  ShortPair(Raw raw) : x(One::from_bits(raw.x)), y(One::from_bits(raw.y)) {}

  operator Raw() const { return bit_cast<Raw>(*this); }

  ShortPair operator+() const { return *this; }
  ShortPair operator-() const { return {-x, -y}; }
  ShortPair operator+(ShortPair other) const { return {x + other.x, y + other.y}; }
  ShortPair operator-(ShortPair other) const { return {x - other.x, y - other.y}; }
  ShortPair operator*(ShortPair other) const { return {x * other.x, y * other.y}; }
  ShortPair operator/(ShortPair other) const { return {x / other.x, y / other.y}; }
  ShortPair& operator+=(ShortPair other) { return *this = *this + other; }
  ShortPair& operator-=(ShortPair other) { return *this = *this - other; }
  ShortPair& operator*=(ShortPair other) { return *this = *this * other; }
  ShortPair& operator/=(ShortPair other) { return *this = *this / other; }
  bool operator==(ShortPair other) const { return x == other.x && y == other.y; }
  bool operator!=(ShortPair other) const { return !(*this == other); }
};

}  // namespace belfry::hal::executor
