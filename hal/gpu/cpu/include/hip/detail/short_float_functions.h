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

#define BELFRY_SHORT_RELATION(One, Two, name, op)                                                  \
  inline bool __h##name(One a, One b) { return float{a} op float{b}; }                             \
  inline Two __h##name##2(Two a, Two b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }     \
  inline bool __h##name##u(One a, One b) { return __hisnan(a) || __hisnan(b) || __h##name(a, b); } \
  inline bool __hb##name##2(Two a, Two b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

#define BELFRY_SHORT_ARITHMETIC(One, Two, name, op)    \
  BELFRY_SHORT_BINARY(One, Two, name, name##2, a op b) \
  BELFRY_SHORT_BINARY(One, Two, name##_rn, name##2_rn, a op b)

#define BELFRY_SHORT_MATH(One, Two, name) \
  BELFRY_SHORT_UNARY(One, Two, h##name, h2##name, ::name(double{a}))

/// `word` is the format's part of the names. `Fused` is the type in which __hfma works.
#define BELFRY_SHORT_FLOAT_FUNCTIONS(One, Two, word, Fused)                                 \
  inline One __float2##word(float value) { return value; }                                  \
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
  inline bool __hisinf(One a) { return std::isinf(float{a}); }                              \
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
  BELFRY_SHORT_RELATION(One, Two, eq, ==)                                                   \
  BELFRY_SHORT_RELATION(One, Two, ne, !=)                                                   \
  BELFRY_SHORT_RELATION(One, Two, lt, <)                                                    \
  BELFRY_SHORT_RELATION(One, Two, le, <=)                                                   \
  BELFRY_SHORT_RELATION(One, Two, gt, >)                                                    \
  BELFRY_SHORT_RELATION(One, Two, ge, >=)                                                   \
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
