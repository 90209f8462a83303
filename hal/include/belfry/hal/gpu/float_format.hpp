// Rounds numbers to binary floating-point formats of any width. It works on integers, so a result
// depends neither on the thread's rounding mode nor on the compiler's options.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/bits.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

/// IEEE 754's rounding directions, under the suffixes that HIP gives them: to nearest even, toward
/// zero, down and up.
enum class Rounding { rn, rz, rd, ru };

/// The bit patterns of a format that are not finite numbers.
enum class NonFinite {
  ieee,  ///< all with the highest exponent
  fn,    ///< no infinities; the highest magnitude is NaN
  fnuz,  ///< no infinities; the pattern of -0 is NaN
};

template <class Storage, int FractionBits, NonFinite Kind = NonFinite::ieee>
class FloatFormat {
 public:
  using Bits = Storage;

  static constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  /// The magnitude of the largest finite number.
  static constexpr Bits largest =
      sign - 1 - (Kind == NonFinite::ieee ? Bits{1} << FractionBits : Kind == NonFinite::fn);

  BELFRY_HD static constexpr bool is_nan(Bits bits) {
    if (Kind == NonFinite::fnuz) return bits == sign;
    return (bits & (sign - 1)) > largest + (Kind == NonFinite::ieee);
  }

  BELFRY_HD static constexpr bool is_infinite(Bits bits) {
    return (bits & (sign - 1)) > largest && !is_nan(bits);
  }

  /// Rounds once. With `saturate`, a finite value that is too large gives the largest finite
  /// number.
  BELFRY_HD static Bits from(double value, Rounding rounding = Rounding::rn,
                             bool saturate = false) {
    constexpr std::uint64_t leading_one = std::uint64_t{1} << 52U;
    const auto bits = bit_cast<std::uint64_t>(value);
    const bool negative = (bits >> 63U) != 0;
    const int exponent = static_cast<int>(bits >> 52U) & 0x7ff;
    const std::uint64_t fraction = bits & (leading_one - 1);
    if (exponent == 0) return round(negative, fraction, -1074, rounding, saturate);
    if (exponent != 0x7ff) {
      return round(negative, leading_one | fraction, exponent - 1075, rounding, saturate);
    }
    if (fraction == 0 || Kind != NonFinite::ieee) return infinity_or_nan(negative);
    // As on AMD GPUs, a NaN becomes quiet, and keeps its sign and the top of its payload.
    const std::uint64_t payload = sizeof(Bits) == 1 ? one - 1 : fraction >> (52 - FractionBits);
    return static_cast<Bits>(infinity_or_nan(negative) | (one / 2) | payload);
  }

  /// Rounds once, even where a double cannot hold `value`.
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  BELFRY_HD static Bits from(Integer value, Rounding rounding = Rounding::rn) {
    const auto bits = static_cast<std::uint64_t>(value);
    const bool negative = std::is_signed_v<Integer> && (bits >> 63U) != 0;
    return round(negative, negative ? 0 - bits : bits, 0, rounding, false);
  }

  /// Exact.
  BELFRY_HD static float to_float(Bits bits) {
    static_assert(sizeof(Bits) <= 2);
    constexpr int widening = 23 - FractionBits;
    const std::uint32_t magnitude = bits & (sign - 1U);
    std::uint32_t wide = magnitude << widening;
    if constexpr (bias != 127) {
      if (is_nan(bits)) {
        wide |= 0x7fc0'0000U;
      } else if (is_infinite(bits)) {
        wide = 0x7f80'0000U;
      } else if (magnitude >= one) {
        wide += std::uint32_t{127 - bias} << 23U;
      } else {
        const auto least = bit_cast<float>(std::uint32_t{128 - bias - FractionBits} << 23U);
        wide = bit_cast<std::uint32_t>(static_cast<float>(magnitude) * least);
      }
    }
    return bit_cast<float>((bits & sign) != 0 ? wide | 0x8000'0000U : wide);
  }

 private:
  static constexpr std::uint64_t one = std::uint64_t{1} << FractionBits;
  static constexpr int bias = static_cast<int>(sign / one / 2) - (Kind == NonFinite::fnuz ? 0 : 1);

  BELFRY_HD static Bits with_sign(bool negative, std::uint64_t magnitude) {
    if (Kind == NonFinite::fnuz && magnitude == 0) return 0;
    return static_cast<Bits>(negative ? sign | magnitude : magnitude);
  }

  BELFRY_HD static Bits infinity_or_nan(bool negative) {
    return with_sign(negative, std::uint64_t{largest} + 1);
  }

  /// Encodes `significand` times 2 to the power of `exponent`.
  BELFRY_HD static Bits round(bool negative, std::uint64_t significand, int exponent,
                              Rounding rounding, bool saturate) {
    if (significand == 0) return with_sign(negative, 0);
    const int top = exponent + static_cast<int>(highest_one(significand));
    const int binade = top > 1 - bias ? top : 1 - bias;
    const int dropped = binade - FractionBits - exponent;
    const bool outward = rounding == (negative ? Rounding::rd : Rounding::ru);
    std::uint64_t ulps = 0;
    if (dropped <= 0) {
      ulps = significand << -dropped;
    } else {
      // Only a double loses over 63 bits, and its 53 are below half an ulp at 63 too.
      const int shift = dropped < 63 ? dropped : 63;
      const std::uint64_t half = std::uint64_t{1} << (shift - 1);
      const std::uint64_t rest = significand & (2 * half - 1);
      ulps = significand >> shift;
      ulps += rounding == Rounding::rn ? rest + (ulps & 1U) > half : outward && rest != 0;
    }
    // The leading 1, and a carry out of the fraction, add themselves to the exponent.
    const std::uint64_t magnitude = static_cast<std::uint64_t>(binade + bias - 1) * one + ulps;
    if (magnitude <= largest) return with_sign(negative, magnitude);
    const bool overflows = !saturate && (rounding == Rounding::rn || outward);
    return overflows ? infinity_or_nan(negative) : with_sign(negative, largest);
  }
};

/// Rounds to an integer as GPUs do: a value out of range gives the nearer limit, and NaN gives 0.
template <class Integer>
BELFRY_HD Integer saturated_integer(double value, Rounding rounding = Rounding::rz) {
  constexpr bool is_signed = std::is_signed_v<Integer>;
  constexpr std::uint64_t highest = ~std::uint64_t{0} >> (64 - 8 * sizeof(Integer) + is_signed);
  const auto bits = bit_cast<std::uint64_t>(value);
  if (FloatFormat<std::uint64_t, 52>::is_nan(bits)) return 0;
  const bool negative = (bits >> 63U) != 0;
  const double size = negative ? -value : value;
  std::uint64_t magnitude = negative ? (is_signed ? highest + 1 : 0) : highest;
  if (size < static_cast<double>(magnitude)) {
    magnitude = static_cast<std::uint64_t>(size);
    const double rest = size - static_cast<double>(magnitude);
    if (rounding == Rounding::rn) {
      magnitude += rest > 0.5 || (rest == 0.5 && (magnitude & 1U) != 0);
    } else {
      magnitude += rest > 0 && rounding == (negative ? Rounding::rd : Rounding::ru);
    }
  }
  return static_cast<Integer>(negative ? 0 - magnitude : magnitude);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
