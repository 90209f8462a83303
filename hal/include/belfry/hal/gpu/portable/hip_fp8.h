// <hip/hip_fp8.h>, for the CPU executor and CUDA: the OCP and FNUZ 8-bit formats, with AMD's
// values.
#pragma once

#include <belfry/hal/base/platform.hpp>

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_vector_types.h>
#if defined(BELFRY_NVCC)
#include <cuda_fp8.h>
#endif

#include <cstdint>
#include <type_traits>

#include <belfry/hal/gpu/float_format.hpp>

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 1

// NOLINTBEGIN(readability-identifier-naming)
enum __hip_fp8_interpretation_t {
  __HIP_E4M3 = 0,
  __HIP_E5M2 = 1,
  __HIP_E4M3_FNUZ = 2,
  __HIP_E5M2_FNUZ = 3,
};

/// Saturation clamps finite values only. Infinity becomes NaN in the formats that lack it.
enum __hip_saturation_t { __HIP_NOSAT = 0, __HIP_SATFINITE = 1 };

using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

using E4m3 = FloatFormat<std::uint8_t, 3, NonFinite::fn>;
using E5m2 = FloatFormat<std::uint8_t, 2>;
using E4m3Fnuz = FloatFormat<std::uint8_t, 3, NonFinite::fnuz>;
using E5m2Fnuz = FloatFormat<std::uint8_t, 2, NonFinite::fnuz>;

/// Takes the low byte of `bits`.
BELFRY_HD inline float fp8_to_float(unsigned bits, __hip_fp8_interpretation_t format) {
  const auto byte = static_cast<std::uint8_t>(bits);
  if (format == __HIP_E4M3) return E4m3::to_float(byte);
  if (format == __HIP_E5M2) return E5m2::to_float(byte);
  return format == __HIP_E4M3_FNUZ ? E4m3Fnuz::to_float(byte) : E5m2Fnuz::to_float(byte);
}

BELFRY_HD inline __hip_fp8x2_storage_t fp8_pair(__hip_fp8_storage_t low, __hip_fp8_storage_t high) {
  return static_cast<__hip_fp8x2_storage_t>(low | (high << 8U));
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

BELFRY_HD inline __hip_fp8_storage_t __hip_cvt_double_to_fp8(double value,
                                                             __hip_saturation_t saturation,
                                                             __hip_fp8_interpretation_t format) {
  namespace hal = belfry::hal;
  constexpr auto rounding = hal::Rounding::rn;
  const bool saturate = saturation == __HIP_SATFINITE;
  if (format == __HIP_E4M3) return hal::E4m3::from(value, rounding, saturate);
  if (format == __HIP_E5M2) return hal::E5m2::from(value, rounding, saturate);
  return format == __HIP_E4M3_FNUZ ? hal::E4m3Fnuz::from(value, rounding, saturate)
                                   : hal::E5m2Fnuz::from(value, rounding, saturate);
}

BELFRY_HD inline __hip_fp8x2_storage_t __hip_cvt_double2_to_fp8x2(
    double2 pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {
  return belfry::hal::fp8_pair(__hip_cvt_double_to_fp8(pair.x, saturation, format),
                               __hip_cvt_double_to_fp8(pair.y, saturation, format));
}

BELFRY_HD inline __hip_fp8x2_storage_t __hip_cvt_float2_to_fp8x2(
    float2 pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {
#if defined(BELFRY_NVIDIA_PASS)
  // NVIDIA's instruction has the OCP formats, but clamps infinities too.
  if (saturation == __HIP_SATFINITE && format <= __HIP_E5M2 && isfinite(pair.x) &&
      isfinite(pair.y)) {
    return __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE,
                                    format == __HIP_E4M3 ? __NV_E4M3 : __NV_E5M2);
  }
#endif
  return __hip_cvt_double2_to_fp8x2({pair.x, pair.y}, saturation, format);
}

BELFRY_HD inline __hip_fp8_storage_t __hip_cvt_float_to_fp8(float value,
                                                            __hip_saturation_t saturation,
                                                            __hip_fp8_interpretation_t format) {
  return static_cast<__hip_fp8_storage_t>(
      __hip_cvt_float2_to_fp8x2({value, 0.0F}, saturation, format));
}

BELFRY_HD inline __hip_fp8_storage_t __hip_cvt_halfraw_to_fp8(__half_raw value,
                                                              __hip_saturation_t saturation,
                                                              __hip_fp8_interpretation_t format) {
  return __hip_cvt_float_to_fp8(__half2float(value), saturation, format);
}

BELFRY_HD inline __hip_fp8x2_storage_t __hip_cvt_halfraw2_to_fp8x2(
    __half2_raw pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {
  return __hip_cvt_float2_to_fp8x2(__half22float2(pair), saturation, format);
}

BELFRY_HD inline __hip_fp8_storage_t __hip_cvt_bfloat16raw_to_fp8(
    __hip_bfloat16_raw value, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {
  return __hip_cvt_float_to_fp8(__bfloat162float(value), saturation, format);
}

BELFRY_HD inline __hip_fp8x2_storage_t __hip_cvt_bfloat16raw2_to_fp8x2(
    __hip_bfloat162_raw pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t format) {
  return __hip_cvt_float2_to_fp8x2(__bfloat1622float2(pair), saturation, format);
}

BELFRY_HD inline __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t bits,
                                                     __hip_fp8_interpretation_t format) {
  return __float2half(belfry::hal::fp8_to_float(bits, format));
}

BELFRY_HD inline __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t bits,
                                                         __hip_fp8_interpretation_t format) {
  return __floats2half2_rn(belfry::hal::fp8_to_float(bits, format),
                           belfry::hal::fp8_to_float(bits >> 8U, format));
}

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

// The constructors of these three saturate.

template <__hip_fp8_interpretation_t Format>
struct Fp8 {
  __hip_fp8_storage_t __x;

  Fp8() = default;
  BELFRY_HD Fp8(float value) : __x(__hip_cvt_float_to_fp8(value, __HIP_SATFINITE, Format)) {}
  BELFRY_HD Fp8(double value) : __x(__hip_cvt_double_to_fp8(value, __HIP_SATFINITE, Format)) {}
  BELFRY_HD Fp8(__half value) : Fp8(__half2float(value)) {}
  BELFRY_HD Fp8(__hip_bfloat16 value) : Fp8(__bfloat162float(value)) {}

  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  BELFRY_HD Fp8(T value) : Fp8(static_cast<float>(value)) {}

  BELFRY_HD operator __half() const { return __float2half(fp8_to_float(__x, Format)); }
  BELFRY_HD operator __hip_bfloat16() const { return __float2bfloat16(fp8_to_float(__x, Format)); }

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  BELFRY_HD operator T() const {
    const float value = fp8_to_float(__x, Format);
    if constexpr (std::is_same_v<T, bool>) {
      return value != 0;
    } else if constexpr (std::is_integral_v<T>) {
      return saturated_integer<T>(value);
    } else {
      return value;
    }
  }
};

template <__hip_fp8_interpretation_t Format>
struct Fp8x2 {
  __hip_fp8x2_storage_t __x;

  Fp8x2() = default;
  BELFRY_HD Fp8x2(float2 pair) : __x(__hip_cvt_float2_to_fp8x2(pair, __HIP_SATFINITE, Format)) {}
  BELFRY_HD Fp8x2(double2 pair) : __x(__hip_cvt_double2_to_fp8x2(pair, __HIP_SATFINITE, Format)) {}
  BELFRY_HD Fp8x2(__half2 pair) : Fp8x2(__half22float2(pair)) {}
  BELFRY_HD Fp8x2(__hip_bfloat162 pair) : Fp8x2(__bfloat1622float2(pair)) {}

  BELFRY_HD operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, Format); }

  BELFRY_HD operator float2() const {
    return {fp8_to_float(__x, Format), fp8_to_float(__x >> 8U, Format)};
  }
};

template <__hip_fp8_interpretation_t Format>
struct Fp8x4 {
  __hip_fp8x4_storage_t __x;

  Fp8x4() = default;
  BELFRY_HD Fp8x4(float4 all) : __x(join(make_float2(all.x, all.y), make_float2(all.z, all.w))) {}
  BELFRY_HD Fp8x4(__half2 low, __half2 high) : __x(join(low, high)) {}
  BELFRY_HD Fp8x4(__hip_bfloat162 low, __hip_bfloat162 high) : __x(join(low, high)) {}

  // A template, because CUDA 13 warns wherever double4 is named.
  template <class Double4, std::enable_if_t<std::is_same_v<decltype(Double4::w), double>, int> = 0>
  BELFRY_HD Fp8x4(const Double4& all)
      : __x(join(make_double2(all.x, all.y), make_double2(all.z, all.w))) {}

  BELFRY_HD operator float4() const {
    return {fp8_to_float(__x, Format), fp8_to_float(__x >> 8U, Format),
            fp8_to_float(__x >> 16U, Format), fp8_to_float(__x >> 24U, Format)};
  }

 private:
  BELFRY_HD static __hip_fp8x4_storage_t join(Fp8x2<Format> low, Fp8x2<Format> high) {
    return low.__x | (__hip_fp8x4_storage_t{high.__x} << 16U);
  }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#define BELFRY_FP8_TYPES(name, format)                   \
  using __hip_fp8_##name = belfry::hal::Fp8<format>;     \
  using __hip_fp8x2_##name = belfry::hal::Fp8x2<format>; \
  using __hip_fp8x4_##name = belfry::hal::Fp8x4<format>;
BELFRY_FP8_TYPES(e4m3, __HIP_E4M3)
BELFRY_FP8_TYPES(e5m2, __HIP_E5M2)
BELFRY_FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ)
BELFRY_FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)
#undef BELFRY_FP8_TYPES
// NOLINTEND(readability-identifier-naming)
