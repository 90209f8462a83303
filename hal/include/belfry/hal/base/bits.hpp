// Bit manipulation that kernels can use under C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/platform.hpp>

namespace belfry::hal {

/// The unsigned integer of `Bytes` bytes.
template <std::size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

inline namespace BELFRY_PLATFORM {

/// Gives `use(Word{})` for the unsigned Word of that many bytes, or false if there is no such type.
BELFRY_ANY_TYPES
template <class Use>
BELFRY_INLINE bool with_word_of(std::size_t bytes, Use use) {
  if (bytes == sizeof(std::uint64_t)) return use(std::uint64_t{});
  if (bytes == sizeof(std::uint32_t)) return use(std::uint32_t{});
  if (bytes == sizeof(std::uint16_t)) return use(std::uint16_t{});
  return bytes == sizeof(std::uint8_t) && use(std::uint8_t{});
}

template <class To, class From>
BELFRY_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

/// Gives `value`. A GPU's compiler then works out what depends on it where that is needed, and not
/// ahead of a caller's loop, where it would take up registers for the whole loop.
template <class T>
BELFRY_INLINE T unhoisted(T value) {
#if defined(BELFRY_NVIDIA_PASS)
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
#elif defined(BELFRY_AMD_PASS)
  asm volatile("" : "+v"(value));
#endif
  return value;
}

template <class T>
BELFRY_INLINE T smaller(T a, T b) {
  return b < a ? b : a;
}

BELFRY_INLINE std::uint32_t swap_bytes(std::uint32_t value) {
#if defined(BELFRY_NVIDIA_PASS)
  return __byte_perm(value, 0, 0x0123);
#else
  return __builtin_bswap32(value);
#endif
}

BELFRY_INLINE std::uint16_t swap_bytes(std::uint16_t value) {
  return static_cast<std::uint16_t>(value << 8 | value >> 8);
}

BELFRY_INLINE std::uint64_t swap_bytes(std::uint64_t value) {
  return std::uint64_t{swap_bytes(static_cast<std::uint32_t>(value))} << 32 |
         swap_bytes(static_cast<std::uint32_t>(value >> 32));
}

template <class Bits>
BELFRY_INLINE std::uint32_t count_ones(Bits bits) {
#if defined(BELFRY_NVIDIA_PASS)
  return sizeof bits == 4 ? __popc(static_cast<unsigned>(bits)) : __popcll(bits);
#elif defined(__x86_64__) && !defined(__POPCNT__) && !defined(__clang__)
  // g++ would call its run-time library.
  std::uint64_t sums = bits;
  sums -= sums >> 1 & 0x5555555555555555;
  sums = (sums & 0x3333333333333333) + (sums >> 2 & 0x3333333333333333);
  return static_cast<std::uint32_t>(
      ((sums + (sums >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
#else
  return __builtin_popcountll(bits);
#endif
}

/// `bits` must not be 0.
template <class Bits>
BELFRY_INLINE std::uint32_t highest_one(Bits bits) {
#if defined(BELFRY_NVIDIA_PASS)
  return sizeof bits == 4 ? 31 - __clz(static_cast<int>(bits))
                          : 63 - __clzll(static_cast<long long>(bits));
#else
  return 63 - __builtin_clzll(bits);
#endif
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
