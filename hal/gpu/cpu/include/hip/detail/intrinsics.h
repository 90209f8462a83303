// HIP's clocks, sleeps, cache hints, bit operations and casts.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>

#include "api_types.h"

namespace belfry::hal::executor {

template <class To, class From>
To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline long long clock64() {
  return static_cast<long long>(belfry::hal::executor::clock_nanoseconds());
}

inline long long wall_clock64() {
  return clock64() / (1'000'000 / belfry::hal::executor::wall_clock_kilohertz);
}

inline std::uint64_t __builtin_amdgcn_s_memtime() { return clock64(); }
inline std::uint64_t __builtin_amdgcn_s_memrealtime() { return wall_clock64(); }
inline void __builtin_amdgcn_s_sleep(int /*duration*/) { belfry::hal::executor::pause(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { belfry::hal::executor::pause(); }
inline void __builtin_amdgcn_s_waitcnt(int /*counts*/) { belfry::hal::executor::switch_point(); }
inline void __builtin_amdgcn_s_setprio(int /*priority*/) {}
inline void __builtin_amdgcn_sched_barrier(int /*mask*/) {}

[[noreturn]] inline void __trap() { belfry::hal::executor::abort_kernel(); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

// Programs poll with these, so the load must not be hoisted out of a loop.
template <class T>
std::remove_cv_t<T> belfry_nontemporal_load(T* address) {
  belfry::hal::executor::switch_point();
  return *address;
}

template <class T>
void belfry_nontemporal_store(std::remove_cv_t<T> value, T* address) {
  *address = value;
}

inline unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline unsigned __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }

inline unsigned __ffsll(unsigned long long bits) {
  return __builtin_ffsll(static_cast<long long>(bits));
}

inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(unsigned long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; ++i, bits >>= 1U) reversed = (reversed << 1U) | (bits & 1U);
  return reversed;
}

inline unsigned __brev(unsigned bits) { return static_cast<unsigned>(__brevll(bits) >> 32U); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = (std::uint64_t{high} << 32U) | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result |= static_cast<unsigned>((bytes >> (8 * ((selector >> (4 * i)) & 7U))) & 0xffU)
              << (8 * i);
  }
  return result;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>((std::uint64_t{a} * b) >> 32U);
}

inline int __mulhi(int a, int b) { return static_cast<int>((std::int64_t{a} * b) >> 32U); }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>((static_cast<__uint128_t>(a) * b) >> 64U);
}

#define BELFRY_SAME_BITS(name, To, From) \
  inline To name(From value) { return belfry::hal::executor::same_bits<To>(value); }
BELFRY_SAME_BITS(__float_as_int, int, float)
BELFRY_SAME_BITS(__float_as_uint, unsigned, float)
BELFRY_SAME_BITS(__int_as_float, float, int)
BELFRY_SAME_BITS(__uint_as_float, float, unsigned)
BELFRY_SAME_BITS(__double_as_longlong, long long, double)
BELFRY_SAME_BITS(__longlong_as_double, double, long long)
#undef BELFRY_SAME_BITS

}  // namespace belfry_cpu

// clang's builtins of these names take no structures, and g++ has none.
#define __builtin_nontemporal_load ::belfry_nontemporal_load
#define __builtin_nontemporal_store ::belfry_nontemporal_store
// NOLINTEND(readability-identifier-naming)
