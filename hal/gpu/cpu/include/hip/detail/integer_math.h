// HIP's integer intrinsics, with the result types of the file's dialect.
#pragma once

#include <cstdint>

#include "dialect.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {
inline namespace BELFRY_DIALECT {

inline BELFRY_HIP_OR_CUDA(unsigned, int) __popc(unsigned bits) { return __builtin_popcount(bits); }
inline BELFRY_HIP_OR_CUDA(unsigned, int) __popcll(unsigned long long bits) {
  return __builtin_popcountll(bits);
}
inline int __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline int __ffsll(unsigned long long bits) {
  return __builtin_ffsll(static_cast<long long>(bits));
}
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(unsigned long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }

/// The position of the `offset`th set bit, counting from bit `base` upwards, or downwards if
/// `offset` is negative. An `offset` of 0 asks about `base` alone. Gives -1 if there is no such
/// bit.
inline BELFRY_HIP_OR_CUDA(int, unsigned) __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && ((mask >> base) & 1U) != 0 ? static_cast<int>(base) : -1;
  const int step = offset < 0 ? -1 : 1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if (((mask >> bit) & 1U) != 0) offset -= step;
    if (offset == 0) return static_cast<int>(bit);
  }
  return -1;
}

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; ++i, bits >>= 1U) reversed = (reversed << 1U) | (bits & 1U);
  return reversed;
}

inline unsigned __brev(unsigned bits) { return static_cast<unsigned>(__brevll(bits) >> 32U); }

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? static_cast<unsigned>(((std::uint64_t{high} << 32U) | low) >> shift) : high;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_rc(low, high, 32 - shift) : low;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = (std::uint64_t{high} << 32U) | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result |= static_cast<unsigned>((bytes >> (8 * ((selector >> (4 * i)) & 7U))) & 0xffU)
              << (8 * i);
  }
  return result;
}

// Averages, rounded down and up.
inline int __hadd(int a, int b) { return static_cast<int>((std::int64_t{a} + b) >> 1U); }
inline int __rhadd(int a, int b) { return static_cast<int>((std::int64_t{a} + b + 1) >> 1U); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1U); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1U); }

inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + (a > b ? a - b : b - a);
}

inline unsigned __sad(int a, int b, unsigned sum) {
  const std::int64_t difference = std::int64_t{a} - b;
  return sum + static_cast<unsigned>(difference < 0 ? -difference : difference);
}

inline BELFRY_HIP_OR_CUDA(int, unsigned) __umul24(unsigned a, unsigned b) {
  return static_cast<int>((a & 0xff'ffffU) * (b & 0xff'ffffU));
}

inline int __mul24(int a, int b) {
  const auto sign_extended = [](unsigned bits) {
    return ((bits & 0xff'ffffU) ^ 0x80'0000U) - 0x80'0000U;
  };
  return static_cast<int>(sign_extended(a) * sign_extended(b));
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>((std::uint64_t{a} * b) >> 32U);
}

inline int __mulhi(int a, int b) { return static_cast<int>((std::int64_t{a} * b) >> 32U); }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>((static_cast<__uint128_t>(a) * b) >> 64U);
}

inline long long __mul64hi(long long a, long long b) {
  return static_cast<long long>((static_cast<__int128_t>(a) * b) >> 64U);
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
