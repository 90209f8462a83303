// The floating-point arithmetic that HIP adds to the C library's, and its min and max.
#pragma once

#include <cmath>
#include <type_traits>

#include <belfry/hal/base/platform.hpp>

#include "dialect.h"

namespace belfry::hal::executor {

/// Keeps the compiler from fusing the operation that made `value` with the one that uses it.
template <class T>
BELFRY_INLINE T unfused(T value) {
  const volatile T stored = value;
  return stored;
}

template <class A, class B>
using IfNumbers =
    std::enable_if_t<std::is_convertible_v<A, double> && std::is_convertible_v<B, double>,
                     std::common_type_t<A, B>>;

/// The order of min and max: -0 is below +0, and a negative integer is below any unsigned one.
/// CUDA converts it to unsigned first.
template <bool Cuda, class A, class B>
BELFRY_INLINE constexpr bool is_below(A a, B b) {
  using Common = std::common_type_t<A, B>;
  if constexpr (std::is_floating_point_v<Common>) {
    if (Common(a) == Common(b)) return __builtin_signbit(Common(a)) != 0;
  } else if constexpr (!Cuda && std::is_signed_v<A> && std::is_unsigned_v<Common>) {
    if (a < 0) return true;
  } else if constexpr (!Cuda && std::is_signed_v<B> && std::is_unsigned_v<Common>) {
    if (b < 0) return false;
  }
  return Common(a) < Common(b);
}

/// Whether min and max give their other operand in place of this one.
template <class T>
BELFRY_INLINE constexpr bool is_skipped([[maybe_unused]] T value) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(value);
  return false;
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

// Two type parameters, so that std::min and std::max win where a program has made them visible.
template <class A, class B, class Common = belfry::hal::executor::IfNumbers<A, B>>
constexpr auto min(A a, B b) {
  namespace executor = belfry::hal::executor;
  const Common least = executor::is_below<executor::is_cuda>(a, b) || executor::is_skipped(b)
                           ? Common(a)
                           : Common(b);
  if constexpr (!executor::is_cuda && std::is_unsigned_v<Common> &&
                (std::is_signed_v<A> || std::is_signed_v<B>)) {
    return static_cast<std::make_signed_t<Common>>(least);
  } else {
    return least;
  }
}

template <class A, class B, class Common = belfry::hal::executor::IfNumbers<A, B>>
constexpr Common max(A a, B b) {
  namespace executor = belfry::hal::executor;
  return executor::is_below<executor::is_cuda>(b, a) || executor::is_skipped(b) ? Common(a)
                                                                                : Common(b);
}

// A template gives way to the C library's function, which glibc has from 2.42 on.
template <class = void>
float rsqrtf(float x) {
  return static_cast<float>(1 / std::sqrt(double{x}));
}

template <class = void>
double rsqrt(double x) {
  return 1 / std::sqrt(x);
}

#define BELFRY_UNFUSED(name, T, op)           \
  inline T name(T a, T b) {                   \
    using belfry::hal::executor::unfused;     \
    return unfused(unfused(a) op unfused(b)); \
  }
BELFRY_UNFUSED(__fadd_rn, float, +)
BELFRY_UNFUSED(__fsub_rn, float, -)
BELFRY_UNFUSED(__fmul_rn, float, *)
BELFRY_UNFUSED(__fdiv_rn, float, /)
BELFRY_UNFUSED(__dadd_rn, double, +)
BELFRY_UNFUSED(__dsub_rn, double, -)
BELFRY_UNFUSED(__dmul_rn, double, *)
BELFRY_UNFUSED(__ddiv_rn, double, /)
#undef BELFRY_UNFUSED

inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return std::fma(a, b, c); }
inline float __frcp_rn(float x) { return 1 / x; }
inline double __drcp_rn(double x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline double __dsqrt_rn(double x) { return std::sqrt(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }

/// On AMD's GPUs NaN and -0 stay as they are, and on NVIDIA's they become +0.
inline float __saturatef(float x) {
  const bool is_low = belfry::hal::executor::is_cuda ? !(x > 0) : x < 0;
  return is_low ? 0 : x > 1 ? 1 : x;
}

/// The instruction takes subnormal numbers for zero, and gives zero in their place.
inline float __builtin_amdgcn_rcpf(float x) {
  const auto flushed = [](float y) {
    return std::fabs(y) < 0x1p-126F ? std::copysign(0.0F, y) : y;
  };
  return flushed(1 / flushed(x));
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu

// glibc declares these names but does not export them.
#define __expf(...) ::expf(__VA_ARGS__)
#define __exp10f(...) ::exp10f(__VA_ARGS__)
#define __logf(...) ::logf(__VA_ARGS__)
#define __log2f(...) ::log2f(__VA_ARGS__)
#define __log10f(...) ::log10f(__VA_ARGS__)
#define __powf(...) ::powf(__VA_ARGS__)
#define __sinf(...) ::sinf(__VA_ARGS__)
#define __cosf(...) ::cosf(__VA_ARGS__)
#define __tanf(...) ::tanf(__VA_ARGS__)
#define __sincosf(...) ::sincosf(__VA_ARGS__)
// NOLINTEND(readability-identifier-naming)
