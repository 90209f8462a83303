// HIP's conversions between floats, doubles and integers, and its casts that keep the bits.
#pragma once

#include <cstdint>
#include <type_traits>

#include <belfry/hal/gpu/float_format.hpp>

#include "dialect.h"

namespace belfry::hal::executor {
inline namespace BELFRY_DIALECT {

template <class To, class From>
BELFRY_HD To rounded_to(From value, Rounding rounding) {
  if constexpr (std::is_integral_v<To>) {
    // Where either type has 64 bits, NVIDIA's GPUs turn NaN into the top bit alone.
    if (is_cuda && (sizeof(To) == 8 || sizeof(From) == 8) && __builtin_isnan(value)) {
      constexpr std::uint64_t top_bit = std::uint64_t{1} << (8 * sizeof(To) - 1);
      return static_cast<To>(top_bit);
    }
    return saturated_integer<To>(value, rounding);
  } else {
    using Format = FloatFormat<Unsigned<sizeof(To)>, std::is_same_v<To, float> ? 23 : 52>;
    return bit_cast<To>(Format::from(value, rounding));
  }
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

#define BELFRY_CONVERSION(name, From, To, mode)                                       \
  inline To name##_##mode(From value) {                                               \
    return belfry::hal::executor::rounded_to<To>(value, belfry::hal::Rounding::mode); \
  }
#define BELFRY_CONVERSIONS(name, From, To) \
  BELFRY_CONVERSION(name, From, To, rn)    \
  BELFRY_CONVERSION(name, From, To, rz)    \
  BELFRY_CONVERSION(name, From, To, rd)    \
  BELFRY_CONVERSION(name, From, To, ru)
BELFRY_CONVERSIONS(__float2int, float, int)
BELFRY_CONVERSIONS(__float2uint, float, unsigned)
BELFRY_CONVERSIONS(__float2ll, float, long long)
BELFRY_CONVERSIONS(__float2ull, float, unsigned long long)
BELFRY_CONVERSIONS(__double2int, double, int)
BELFRY_CONVERSIONS(__double2uint, double, unsigned)
BELFRY_CONVERSIONS(__double2ll, double, long long)
BELFRY_CONVERSIONS(__double2ull, double, unsigned long long)
BELFRY_CONVERSIONS(__double2float, double, float)
BELFRY_CONVERSIONS(__int2float, int, float)
BELFRY_CONVERSIONS(__uint2float, unsigned, float)
BELFRY_CONVERSIONS(__ll2float, long long, float)
BELFRY_CONVERSIONS(__ull2float, unsigned long long, float)
BELFRY_CONVERSIONS(__ll2double, long long, double)
BELFRY_CONVERSIONS(__ull2double, unsigned long long, double)
#undef BELFRY_CONVERSIONS
#undef BELFRY_CONVERSION

inline double __int2double_rn(int value) { return value; }
inline double __uint2double_rn(unsigned value) { return value; }

#define BELFRY_BIT_CAST(name, From, To) \
  inline To name(From value) { return belfry::hal::bit_cast<To>(value); }
BELFRY_BIT_CAST(__float_as_int, float, int)
BELFRY_BIT_CAST(__float_as_uint, float, unsigned)
BELFRY_BIT_CAST(__int_as_float, int, float)
BELFRY_BIT_CAST(__uint_as_float, unsigned, float)
BELFRY_BIT_CAST(__double_as_longlong, double, long long)
BELFRY_BIT_CAST(__longlong_as_double, long long, double)
#undef BELFRY_BIT_CAST

inline int __double2loint(double value) { return static_cast<int>(__double_as_longlong(value)); }

inline int __double2hiint(double value) {
  return static_cast<int>(__double_as_longlong(value) >> 32U);
}

inline double __hiloint2double(int high, int low) {
  return belfry::hal::bit_cast<double>((static_cast<std::uint64_t>(high) << 32U) |
                                       static_cast<std::uint32_t>(low));
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
