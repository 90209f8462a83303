// The operators of reductions, and the one loop that is compiled for each type and operator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/detail/collectives/local.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/operand.hpp>

namespace belfry {

namespace detail {
/// The type in which arithmetic on the integer type T wraps.
template <class T>
using Wrapping =
    std::make_unsigned_t<std::conditional_t<(sizeof(T) < sizeof(unsigned)), unsigned, T>>;
}  // namespace detail

namespace op {

struct Sum {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<detail::Wrapping<T>>(a) +
                            static_cast<detail::Wrapping<T>>(b));
    } else {
      return a + b;
    }
  }
};

struct Product {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<detail::Wrapping<T>>(a) *
                            static_cast<detail::Wrapping<T>>(b));
    } else {
      return a * b;
    }
  }
};

struct Min {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return b < a ? b : a;
  }
};

struct Max {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return a < b ? b : a;
  }
};

/// For pairs of a value `x` and a location `y`. Of equal values it takes the least location.
struct MaxLoc {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return a.x < b.x || (a.x == b.x && b.y < a.y) ? b : a;
  }
};

struct And {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return static_cast<T>(a & b);
  }
};

struct Or {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return static_cast<T>(a | b);
  }
};

struct Xor {
  BELFRY_ANY_TYPES
  template <class T>
  BELFRY_HD T operator()(const T& a, const T& b) const {
    return static_cast<T>(a ^ b);
  }
};

}  // namespace op

namespace detail {
inline namespace BELFRY_PLATFORM {

BELFRY_ANY_TYPES
template <class T, class Op>
BELFRY_HD void combine(void* out, const void* left, const void* right, std::size_t count,
                       unsigned first, unsigned step) {
  for (std::size_t i = first; i < count; i += step) {
    const typename hal::Operand<T>::Type a = static_cast<const T*>(left)[i];
    const typename hal::Operand<T>::Type b = static_cast<const T*>(right)[i];
    static_cast<T*>(out)[i] = Op{}(a, b);
  }
}

/// An Arithmetic with no pointer to call through, so the algorithms are compiled again for each.
template <class T, class Op>
struct KnownArithmetic {
  static constexpr auto combine = &detail::combine<T, Op>;
  std::size_t element_bytes = sizeof(T);
};

template <class T, class Op>
BELFRY_INLINE auto arithmetic_of() {
  static_assert(std::is_trivially_copyable_v<T>, "reductions move their elements as bytes");
  static_assert(sizeof(T) <= TeamMemory::work_bytes && alignof(T) <= TeamMemory::alignment,
                "reductions take elements of up to 4096 bytes, aligned to at most 64");
  static_assert(std::is_empty_v<Op>, "a reduction's operator cannot have state");
#if defined(BELFRY_AMD_PASS) && __clang_major__ >= 21 && \
    (defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__))
  // These compilers give accumulation registers to a function that calls through a pointer, and add
  // them to all the vector registers of its other callees. A full block could then not start.
  return KnownArithmetic<T, Op>{};
#else
  return Arithmetic{&combine<T, Op>, sizeof(T)};
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace detail
}  // namespace belfry
