// HIP's short vectors: char1 to double4, with their make_ functions and element-wise operators.
#pragma once

#include <type_traits>

#include "detail/dialect.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

// Kernels copy memory of any type through these, hence may_alias.
template <class T, int Size>
struct HIP_vector_type;

template <class T>
struct __attribute__((may_alias)) HIP_vector_type<T, 1> {
  T x;
};

template <class T>
struct __attribute__((may_alias, aligned(2 * sizeof(T)))) HIP_vector_type<T, 2> {
  T x, y;
};

template <class T>
struct __attribute__((may_alias)) HIP_vector_type<T, 3> {
  T x, y, z;
};

template <class T>
struct __attribute__((may_alias, aligned(4 * sizeof(T)))) HIP_vector_type<T, 4> {
  T x, y, z, w;
};

// CUDA has no operators, so its programs define their own.
#ifndef BELFRY_CUDA_SOURCE
#define BELFRY_VECTOR_OPERATOR(op)                                                        \
  template <class T, int Size>                                                            \
  constexpr HIP_vector_type<T, Size>& operator op##=(HIP_vector_type<T, Size>& a,         \
                                                     const HIP_vector_type<T, Size>& b) { \
    a.x = static_cast<T>(a.x op b.x);                                                     \
    if constexpr (Size > 1) a.y = static_cast<T>(a.y op b.y);                             \
    if constexpr (Size > 2) a.z = static_cast<T>(a.z op b.z);                             \
    if constexpr (Size > 3) a.w = static_cast<T>(a.w op b.w);                             \
    return a;                                                                             \
  }                                                                                       \
  template <class T, int Size>                                                            \
  constexpr HIP_vector_type<T, Size>& operator op##=(HIP_vector_type<T, Size>& a,         \
                                                     std::remove_cv_t<T> b) {             \
    return a op## = belfry_splat<T, Size>(b);                                             \
  }                                                                                       \
  template <class T, int Size>                                                            \
  constexpr auto operator op(const HIP_vector_type<T, Size>& a,                           \
                             const HIP_vector_type<T, Size>& b) {                         \
    auto result = a;                                                                      \
    return result op## = b;                                                               \
  }                                                                                       \
  template <class T, int Size>                                                            \
  constexpr auto operator op(const HIP_vector_type<T, Size>& a, std::remove_cv_t<T> b) {  \
    return a op belfry_splat<T, Size>(b);                                                 \
  }                                                                                       \
  template <class T, int Size>                                                            \
  constexpr auto operator op(std::remove_cv_t<T> a, const HIP_vector_type<T, Size>& b) {  \
    return belfry_splat<T, Size>(a) op b;                                                 \
  }

template <class T, int Size>
constexpr HIP_vector_type<T, Size> belfry_splat(T value) {
  HIP_vector_type<T, Size> all{};
  all.x = value;
  if constexpr (Size > 1) all.y = value;
  if constexpr (Size > 2) all.z = value;
  if constexpr (Size > 3) all.w = value;
  return all;
}

BELFRY_VECTOR_OPERATOR(+)
BELFRY_VECTOR_OPERATOR(-)
BELFRY_VECTOR_OPERATOR(*)
BELFRY_VECTOR_OPERATOR(/)
BELFRY_VECTOR_OPERATOR(&)
BELFRY_VECTOR_OPERATOR(|)
BELFRY_VECTOR_OPERATOR(^)
BELFRY_VECTOR_OPERATOR(%)
BELFRY_VECTOR_OPERATOR(<<)
BELFRY_VECTOR_OPERATOR(>>)
#undef BELFRY_VECTOR_OPERATOR

// Not 0 - a, which would leave the sign of +0 as it is.
template <class T, int Size>
constexpr HIP_vector_type<T, Size> operator-(const HIP_vector_type<T, Size>& a) {
  return a * static_cast<T>(-1);
}

template <class T, int Size>
constexpr HIP_vector_type<T, Size> operator~(const HIP_vector_type<T, Size>& a) {
  return a ^ static_cast<T>(-1);
}

template <class T, int Size>
constexpr bool operator==(const HIP_vector_type<T, Size>& a, const HIP_vector_type<T, Size>& b) {
  bool equal = a.x == b.x;
  if constexpr (Size > 1) equal = equal && a.y == b.y;
  if constexpr (Size > 2) equal = equal && a.z == b.z;
  if constexpr (Size > 3) equal = equal && a.w == b.w;
  return equal;
}

template <class T, int Size>
constexpr bool operator!=(const HIP_vector_type<T, Size>& a, const HIP_vector_type<T, Size>& b) {
  return !(a == b);
}
#endif

#define BELFRY_VECTORS(name, T)                                         \
  using name##1 = HIP_vector_type<T, 1>;                                \
  using name##2 = HIP_vector_type<T, 2>;                                \
  using name##3 = HIP_vector_type<T, 3>;                                \
  using name##4 = HIP_vector_type<T, 4>;                                \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
BELFRY_VECTORS(char, signed char)
BELFRY_VECTORS(uchar, unsigned char)
BELFRY_VECTORS(short, short)
BELFRY_VECTORS(ushort, unsigned short)
BELFRY_VECTORS(int, int)
BELFRY_VECTORS(uint, unsigned)
BELFRY_VECTORS(long, long)
BELFRY_VECTORS(ulong, unsigned long)
BELFRY_VECTORS(longlong, long long)
BELFRY_VECTORS(ulonglong, unsigned long long)
BELFRY_VECTORS(float, float)
BELFRY_VECTORS(double, double)
#undef BELFRY_VECTORS

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
