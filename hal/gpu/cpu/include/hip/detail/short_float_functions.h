// The functions that __half and __hip_bfloat16 both have. `One` is either type, and `Two` its pair.
// Those that AMD's headers lack are left out, because programs for AMD GPUs define their own.
#pragma once

#include <cmath>

#include "../hip_runtime.h"
#include "short_float.h"

// Each of these defines functions of single values, and their forms for pairs.
#define BELFRY_SHORT_UNARY(One, Two, name, name2, result) \
  inline One name(One a) { return result; }               \
  inline Two name2(Two a) { return {name(a.x), name(a.y)}; }

#define BELFRY_SHORT_BINARY(One, Two, name, name2, result) \
  inline One name(One a, One b) { return result; }         \
  inline Two name2(Two a, Two b) { return {name(a.x, b.x), name(a.y, b.y)}; }

#define BELFRY_SHORT_RELATION(One, Two, name, holds)                                               \
  inline bool __h##name(One a, One b) {                                                            \
    return [](float x, float y) { return holds; }(a, b);                                           \
  }                                                                                                \
  inline Two __h##name##2(Two a, Two b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }     \
  inline bool __h##name##u(One a, One b) { return __hisnan(a) || __hisnan(b) || __h##name(a, b); } \
  inline bool __hb##name##2(Two a, Two b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

#define BELFRY_SHORT_ARITHMETIC(One, Two, name, op)    \
  BELFRY_SHORT_BINARY(One, Two, name, name##2, a op b) \
  BELFRY_SHORT_BINARY(One, Two, name##_rn, name##2_rn, a op b)

#define BELFRY_SHORT_MATH(One, Two, name) \
  BELFRY_SHORT_UNARY(One, Two, h##name, h2##name, ::name(double{a}))

/// Conversions to and from each integer type, in each direction of rounding. AMD's ignore their
/// suffix: they truncate to an integer, and round to the nearest 16-bit value.
#define BELFRY_SHORT_CONVERSION(One, word, integer, Integer, mode)                             \
  inline Integer __##word##2##integer##_##mode(One value) {                                    \
    using belfry::hal::Rounding;                                                               \
    return belfry::hal::executor::rounded_to<Integer>(float{value},                            \
                                                      Rounding::BELFRY_HIP_OR_CUDA(rz, mode)); \
  }                                                                                            \
  inline One __##integer##2##word##_##mode(Integer value) {                                    \
    return {value, belfry::hal::Rounding::BELFRY_HIP_OR_CUDA(rn, mode)};                       \
  }
#define BELFRY_SHORT_ROUNDING(One, word, mode)                                                     \
  inline One __float2##word##_##mode(float value) { return {value, belfry::hal::Rounding::mode}; } \
  BELFRY_SHORT_CONVERSION(One, word, short, short, mode)                                           \
  BELFRY_SHORT_CONVERSION(One, word, ushort, unsigned short, mode)                                 \
  BELFRY_SHORT_CONVERSION(One, word, int, int, mode)                                               \
  BELFRY_SHORT_CONVERSION(One, word, uint, unsigned, mode)                                         \
  BELFRY_SHORT_CONVERSION(One, word, ll, long long, mode)                                          \
  BELFRY_SHORT_CONVERSION(One, word, ull, unsigned long long, mode)
#define BELFRY_SHORT_CONVERSIONS(One, Two, word)                       \
  BELFRY_SHORT_ROUNDING(One, word, rn)                                 \
  BELFRY_SHORT_ROUNDING(One, word, rz)                                 \
  BELFRY_SHORT_ROUNDING(One, word, rd)                                 \
  BELFRY_SHORT_ROUNDING(One, word, ru)                                 \
  inline Two make_##word##2(One low, One high) { return {low, high}; } \
  inline Two __float2##word##2_rn(float both) { return {both, both}; } \
  inline Two __floats2##word##2_rn(float low, float high) { return {low, high}; }

/// `word` is the format's part of the names. `Fused` is the type in which __hfma works.
#define BELFRY_SHORT_FLOAT_FUNCTIONS(One, Two, word, Fused)                                 \
  inline One __float2##word(float value) {                                                  \
    return belfry::hal::executor::is_cuda && std::isnan(value) ? One::from_bits(0x7fff)     \
                                                               : One(value);                \
  }                                                                                         \
  inline float __##word##2float(One a) { return a; }                                        \
  inline One __ushort_as_##word(unsigned short bits) { return One::from_bits(bits); }       \
  inline One __short_as_##word(short bits) { return belfry::hal::bit_cast<One>(bits); }     \
  inline unsigned short __##word##_as_ushort(One a) { return One::Raw(a).x; }               \
  inline short __##word##_as_short(One a) { return belfry::hal::bit_cast<short>(a); }       \
  inline Two __halves2##word##2(One low, One high) { return {low, high}; }                  \
  inline Two __##word##2##word##2(One both) { return {both, both}; }                        \
  inline Two __float22##word##2_rn(float2 pair) { return {pair.x, pair.y}; }                \
  inline float2 __##word##22float2(Two a) { return {a.x, a.y}; }                            \
  inline float __low2float(Two a) { return a.x; }                                           \
  inline float __high2float(Two a) { return a.y; }                                          \
  inline One __low2##word(Two a) { return a.x; }                                            \
  inline One __high2##word(Two a) { return a.y; }                                           \
  inline Two __low2##word##2(Two a) { return {a.x, a.x}; }                                  \
  inline Two __high2##word##2(Two a) { return {a.y, a.y}; }                                 \
  inline Two __lows2##word##2(Two a, Two b) { return {a.x, b.x}; }                          \
  inline Two __highs2##word##2(Two a, Two b) { return {a.y, b.y}; }                         \
  inline Two __lowhigh2highlow(Two a) { return {a.y, a.x}; }                                \
  inline bool __hisnan(One a) { return std::isnan(float{a}); }                              \
  inline auto __hisinf(One a) {                                                             \
    return BELFRY_HIP_OR_CUDA(std::isinf, __builtin_isinf_sign)(float{a});                  \
  }                                                                                         \
  inline Two __hisnan2(Two a) { return {__hisnan(a.x), __hisnan(a.y)}; }                    \
  inline One __hfma(One a, One b, One c) { return std::fma(Fused{a}, Fused{b}, Fused{c}); } \
  inline Two __hfma2(Two a, Two b, Two c) {                                                 \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                                  \
  }                                                                                         \
  BELFRY_SHORT_ARITHMETIC(One, Two, __hadd, +)                                              \
  BELFRY_SHORT_ARITHMETIC(One, Two, __hsub, -)                                              \
  BELFRY_SHORT_ARITHMETIC(One, Two, __hmul, *)                                              \
  BELFRY_SHORT_BINARY(One, Two, __hdiv, __h2div, a / b)                                     \
  BELFRY_SHORT_BINARY(One, Two, __hmax, __hmax2, belfry_cpu::max(float{a}, float{b}))       \
  BELFRY_SHORT_BINARY(One, Two, __hmin, __hmin2, belfry_cpu::min(float{a}, float{b}))       \
  BELFRY_SHORT_RELATION(One, Two, eq, (x == y))                                             \
  BELFRY_SHORT_RELATION(One, Two, ne, BELFRY_HIP_OR_CUDA(x != y, x < y || y < x))           \
  BELFRY_SHORT_RELATION(One, Two, lt, (x < y))                                              \
  BELFRY_SHORT_RELATION(One, Two, le, (x <= y))                                             \
  BELFRY_SHORT_RELATION(One, Two, gt, (x > y))                                              \
  BELFRY_SHORT_RELATION(One, Two, ge, (x >= y))                                             \
  BELFRY_SHORT_UNARY(One, Two, __hneg, __hneg2, -a)                                         \
  BELFRY_SHORT_UNARY(One, Two, __habs, __habs2, One::from_bits(One::Raw(a).x & 0x7fffU))    \
  BELFRY_SHORT_UNARY(One, Two, hrcp, h2rcp, 1 / double{a})                                  \
  BELFRY_SHORT_UNARY(One, Two, hrsqrt, h2rsqrt, 1 / std::sqrt(double{a}))                   \
  BELFRY_SHORT_MATH(One, Two, sqrt)                                                         \
  BELFRY_SHORT_MATH(One, Two, ceil)                                                         \
  BELFRY_SHORT_MATH(One, Two, floor)                                                        \
  BELFRY_SHORT_MATH(One, Two, trunc)                                                        \
  BELFRY_SHORT_MATH(One, Two, rint)                                                         \
  BELFRY_SHORT_MATH(One, Two, exp)                                                          \
  BELFRY_SHORT_MATH(One, Two, exp2)                                                         \
  BELFRY_SHORT_MATH(One, Two, exp10)                                                        \
  BELFRY_SHORT_MATH(One, Two, log)                                                          \
  BELFRY_SHORT_MATH(One, Two, log2)                                                         \
  BELFRY_SHORT_MATH(One, Two, log10)                                                        \
  BELFRY_SHORT_MATH(One, Two, sin)                                                          \
  BELFRY_SHORT_MATH(One, Two, cos)
