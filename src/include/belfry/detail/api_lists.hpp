// The lists of types that rocSHMEM's and NVSHMEM's spellings share, and how each defines a
// function.
//
// A spelling has some 3,000 names, and a file uses a few. So the body of each depends on a template
// parameter, BelfryApi: until it is called, it is only parsed. Outside a template, each spelling
// makes BelfryApi an alias of its own class.
#pragma once

#include <cstddef>
#include <cstdint>

#include <belfry/hal/base/platform.hpp>

// Each list calls X(name, type).
#define BELFRY_API_BITWISE_TYPES(X) \
  X(uint, unsigned int)             \
  X(ulong, unsigned long)           \
  X(ulonglong, unsigned long long)  \
  X(int32, std::int32_t)            \
  X(int64, std::int64_t)            \
  X(uint32, std::uint32_t)          \
  X(uint64, std::uint64_t)

#define BELFRY_API_STANDARD_TYPES(X) \
  BELFRY_API_BITWISE_TYPES(X)        \
  X(int, int)                        \
  X(long, long)                      \
  X(longlong, long long)             \
  X(size, std::size_t)               \
  X(ptrdiff, std::ptrdiff_t)

#define BELFRY_API_EXTENDED_TYPES(X) \
  BELFRY_API_STANDARD_TYPES(X)       \
  X(float, float)                    \
  X(double, double)

#define BELFRY_API_INTEGER_TYPES(X) \
  BELFRY_API_STANDARD_TYPES(X)      \
  X(char, char)                     \
  X(schar, signed char)             \
  X(uchar, unsigned char)           \
  X(short, short)                   \
  X(ushort, unsigned short)         \
  X(int8, std::int8_t)              \
  X(int16, std::int16_t)            \
  X(uint8, std::uint8_t)            \
  X(uint16, std::uint16_t)

#define BELFRY_API_RMA_TYPES(X)         \
  BELFRY_API_INTEGER_TYPES(X)           \
  X(float, float)                       \
  X(double, double)                     \
  X(half, BELFRY_API_SHORT_FLOAT(Half)) \
  X(bfloat16, BELFRY_API_SHORT_FLOAT(Bfloat16))

/// Calls X(name_operation, type, belfry::op's name for it) for the reductions of one type.
#define BELFRY_API_ARITHMETIC(X, N, T) \
  X(N##_sum, T, Sum) X(N##_prod, T, Product) X(N##_min, T, Min) X(N##_max, T, Max)
#define BELFRY_API_LOGIC(X, N, T) X(N##_and, T, And) X(N##_or, T, Or) X(N##_xor, T, Xor)

#define BELFRY_UNPARENTHESIZE(...) __VA_ARGS__

// A function's type can be deduced from its bare name, as in `auto& put = rocshmem_int_put`, only
// if it is no template. g++ alone makes an exception, for a template whose signature depends on
// nothing. That is quicker to compile, and makes `&rocshmem_int_put<>` valid too.
#if defined(__clang__) || defined(BELFRY_NVCC)
/// A friend that a class template defines is not instantiated until it is used, though its
/// signature depends on nothing.
#define BELFRY_API_FUNCTION(Result, name, parameters, ...) \
  inline Result name parameters;                           \
  template <class BelfryApi>                               \
  struct belfry_##name {                                   \
    friend Result name parameters __VA_ARGS__              \
  };                                                       \
  static_assert(sizeof(belfry_##name<BelfryApi>) != 0);
/// The type may be incomplete until the function is used.
#define BELFRY_API_SHORT_FLOAT(Name) typename BelfryApi::Name
#else
#define BELFRY_API_FUNCTION(Result, name, parameters, ...) \
  template <class BelfryApi = BelfryApi>                   \
  Result name parameters __VA_ARGS__
#define BELFRY_API_SHORT_FLOAT(Name) ::belfry::hal::Name
#endif
