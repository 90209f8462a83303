#pragma once

#if defined(__HIP__)
struct __half;
#endif

namespace belfry::hal {

/// The type in which both host threads and kernels can do arithmetic on a T.
template <class T>
struct Operand {
  using Type = T;
};

#if defined(__HIP__)
/// ROCm 5 has its operators only in kernels. A float is so much wider that rounding twice gives the
/// same sums and products.
template <>
struct Operand<__half> {
  using Type = float;
};
#endif

}  // namespace belfry::hal
