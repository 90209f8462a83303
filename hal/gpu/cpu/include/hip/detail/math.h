// The arithmetic that HIP adds to the C library's.
#pragma once

#include <cmath>
#include <type_traits>

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

// Two type parameters, so that std::min and std::max win where a program has made them visible.
template <class A, class B,
          class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> min(A a, B b) {
  using Common = std::common_type_t<A, B>;
  if constexpr (std::is_floating_point_v<Common>) return std::fmin(Common(a), Common(b));
  return Common(b) < Common(a) ? Common(b) : Common(a);
}

template <class A, class B,
          class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> max(A a, B b) {
  using Common = std::common_type_t<A, B>;
  if constexpr (std::is_floating_point_v<Common>) return std::fmax(Common(a), Common(b));
  return Common(a) < Common(b) ? Common(b) : Common(a);
}

// A template gives way to the C library's function, which glibc has from 2.42 on.
template <class = void>
float rsqrtf(float x) {
  return 1 / std::sqrt(x);
}

template <class = void>
double rsqrt(double x) {
  return 1 / std::sqrt(x);
}

inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return std::sqrt(x); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline float __saturatef(float x) { return std::fmin(std::fmax(x, 0.0F), 1.0F); }
inline int __float2int_rn(float x) { return static_cast<int>(std::nearbyint(x)); }
inline int __float2int_rz(float x) { return static_cast<int>(x); }
inline float __int2float_rn(int x) { return static_cast<float>(x); }
inline float __builtin_amdgcn_rcpf(float x) { return 1 / x; }

}  // namespace belfry_cpu

// glibc declares these names but does not export them.
#define __expf(x) ::expf(x)
#define __logf(x) ::logf(x)
#define __log2f(x) ::log2f(x)
#define __powf(x, y) ::powf(x, y)
#define __sinf(x) ::sinf(x)
#define __cosf(x) ::cosf(x)
// NOLINTEND(readability-identifier-naming)
