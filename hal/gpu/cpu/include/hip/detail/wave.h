// HIP's barriers, votes and shuffles. Each takes its caller's source line as a hidden argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <belfry/hal/gpu/executor.hpp>

#include "coordinates.h"
#include "dialect.h"
#include "position.h"

namespace belfry::hal::executor {

/// The type in which a program gets a mask of lanes.
#define BELFRY_LANES BELFRY_HIP_OR_CUDA(unsigned long long, unsigned)

/// The lanes that reach the caller's position.
struct Converged {
  Site site;

  std::uint64_t operator()(WaveOperation operation, std::uint64_t value,
                           unsigned source = 0) const {
    return with_converged(operation, value, source, site);
  }
};

/// The lanes that a mask names.
struct Masked {
  std::uint64_t mask;
  Site site;

  std::uint64_t operator()(WaveOperation operation, std::uint64_t value,
                           unsigned source = 0) const {
    return with_mask(mask, operation, value, source, site);
  }
};

template <class Lanes, class T>
T read_lane(Lanes lanes, T value, unsigned source) {
  static_assert(std::is_trivially_copyable_v<T>, "only plain values can be shuffled");
  auto* bytes = reinterpret_cast<unsigned char*>(&value);
  for (std::size_t at = 0; at < sizeof(T); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    const std::size_t size = sizeof(T) - at < sizeof word ? sizeof(T) - at : sizeof word;
    std::memcpy(&word, bytes + at, size);
    word = lanes(WaveOperation::shuffle, word, source);
    std::memcpy(bytes + at, &word, size);
  }
  return value;
}

template <class Lanes, class T>
std::uint64_t match_lanes(Lanes lanes, T value) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t), "only values of up to 8 bytes can be matched");
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof(T));
  return lanes(WaveOperation::match, word);
}

template <class Lanes, class T>
std::uint64_t match_all_lanes(Lanes lanes, T value, int* all_match) {
  const std::uint64_t group = lanes(WaveOperation::ballot, 1);
  *all_match = match_lanes(lanes, value) == group;
  return *all_match != 0 ? group : 0;
}

template <class T, class Combine>
T reduce_lanes(Masked lanes, T value, Combine combine) {
  std::uint64_t rest = lanes(WaveOperation::ballot, 1);
  T result = read_lane(lanes, value, __builtin_ctzll(rest));
  while ((rest &= rest - 1) != 0) {
    result = combine(result, read_lane(lanes, value, __builtin_ctzll(rest)));
  }
  return result;
}

// The lane that each kind of shuffle reads. The wave is cut into segments of `width` lanes, and a
// lane that would reach out of its own keeps its value, except that xor may reach an earlier one.

inline unsigned source_at(int lane, int width) {
  return (lane_id() & ~(width - 1U)) | (lane & (width - 1U));
}

inline unsigned source_up(unsigned delta, int width) {
  const unsigned self = lane_id();
  return delta <= (self & (width - 1U)) ? self - delta : self;
}

inline unsigned source_down(unsigned delta, int width) {
  const unsigned self = lane_id();
  return delta <= (~self & (width - 1U)) ? self + delta : self;
}

inline unsigned source_xor(int bits, int width) {
  const unsigned self = lane_id();
  return (self ^ bits) <= (self | (width - 1U)) ? self ^ bits : self;
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
#define BELFRY_SITE ::belfry::hal::executor::Site site = ::belfry::hal::executor::Site::here()

namespace belfry::hal::executor::wave_calls {
inline namespace BELFRY_DIALECT {

inline unsigned __lane_id() { return lane_id(); }

inline BELFRY_LANES __activemask(BELFRY_SITE) {
  return static_cast<BELFRY_LANES>(Converged{site}(WaveOperation::active_mask, 0));
}

inline void __syncthreads(BELFRY_SITE) { count_block(false, site); }

inline int __syncthreads_count(int predicate, BELFRY_SITE) {
  return static_cast<int>(count_block(predicate != 0, site));
}

inline int __syncthreads_or(int predicate, BELFRY_SITE) {
  return static_cast<int>(count_block(predicate != 0, site) != 0);
}

inline int __syncthreads_and(int predicate, BELFRY_SITE) {
  return static_cast<int>(count_block(predicate == 0, site) == 0);
}

inline void __barrier_sync_count(unsigned id, unsigned threads, BELFRY_SITE) {
  sync_named(id, threads, site);
}

inline void __syncwarp(unsigned long long mask = ~0ULL, BELFRY_SITE) {
  with_mask(mask, WaveOperation::sync, 0, 0, site);
}

// nvcc refuses the forms without a mask for every GPU since sm_70.
#define BELFRY_MASKLESS                                                                            \
  BELFRY_HIP_OR_CUDA(, __attribute__((unavailable("CUDA has only the _sync form, with a mask; if " \
                                                  "this file is HIP, give -x hip before it"))))

#define BELFRY_VOTE(Result, name, operation, test)                                           \
  BELFRY_MASKLESS inline Result name(int predicate, BELFRY_SITE) {                           \
    return static_cast<Result>(Converged{site}(WaveOperation::operation, predicate)test);    \
  }                                                                                          \
  inline Result name##_sync(unsigned long long mask, int predicate, BELFRY_SITE) {           \
    return static_cast<Result>(Masked{mask, site}(WaveOperation::operation, predicate)test); \
  }
BELFRY_VOTE(BELFRY_LANES, __ballot, ballot, )
BELFRY_VOTE(int, __any, ballot, != 0)
BELFRY_VOTE(int, __all, all, )
#undef BELFRY_VOTE

#define BELFRY_SHUFFLE(name, Selector, source)                                             \
  template <class T>                                                                       \
  BELFRY_MASKLESS T name(T value, Selector selector, int width = warpSize, BELFRY_SITE) {  \
    return read_lane(Converged{site}, value, source(selector, width));                     \
  }                                                                                        \
  template <class T>                                                                       \
  T name##_sync(unsigned long long mask, T value, Selector selector, int width = warpSize, \
                BELFRY_SITE) {                                                             \
    return read_lane(Masked{mask, site}, value, source(selector, width));                  \
  }
BELFRY_SHUFFLE(__shfl, int, source_at)
BELFRY_SHUFFLE(__shfl_up, unsigned, source_up)
BELFRY_SHUFFLE(__shfl_down, unsigned, source_down)
BELFRY_SHUFFLE(__shfl_xor, int, source_xor)
#undef BELFRY_SHUFFLE

template <class T>
BELFRY_MASKLESS BELFRY_LANES __match_any(T value, BELFRY_SITE) {
  return static_cast<BELFRY_LANES>(match_lanes(Converged{site}, value));
}

template <class T>
BELFRY_LANES __match_any_sync(unsigned long long mask, T value, BELFRY_SITE) {
  return static_cast<BELFRY_LANES>(match_lanes(Masked{mask, site}, value));
}

template <class T>
BELFRY_MASKLESS BELFRY_LANES __match_all(T value, int* all_match, BELFRY_SITE) {
  return static_cast<BELFRY_LANES>(match_all_lanes(Converged{site}, value, all_match));
}

template <class T>
BELFRY_LANES __match_all_sync(unsigned long long mask, T value, int* all_match, BELFRY_SITE) {
  return static_cast<BELFRY_LANES>(match_all_lanes(Masked{mask, site}, value, all_match));
}

#define BELFRY_REDUCE(name, combined)                                                 \
  template <class T>                                                                  \
  T name(unsigned long long mask, T value, BELFRY_SITE) {                             \
    return reduce_lanes({mask, site}, value, [](T a, T b) -> T { return combined; }); \
  }
BELFRY_REDUCE(__reduce_add_sync, a + b)
BELFRY_REDUCE(__reduce_min_sync, b < a ? b : a)
BELFRY_REDUCE(__reduce_max_sync, a < b ? b : a)
BELFRY_REDUCE(__reduce_and_sync, (a & b))
BELFRY_REDUCE(__reduce_or_sync, a | b)
BELFRY_REDUCE(__reduce_xor_sync, a ^ b)
#undef BELFRY_REDUCE

inline void __builtin_amdgcn_s_barrier(BELFRY_SITE) { count_block(false, site); }
inline unsigned __builtin_amdgcn_wavefrontsize() { return wave_size(); }
inline unsigned long long __builtin_amdgcn_read_exec(BELFRY_SITE) { return __activemask(site); }

inline void __builtin_amdgcn_wave_barrier(BELFRY_SITE) {
  with_converged(WaveOperation::sync, 0, 0, site);
}

inline unsigned long long __builtin_amdgcn_ballot_w64(bool predicate, BELFRY_SITE) {
  return Converged{site}(WaveOperation::ballot, predicate ? 1 : 0);
}

template <class T>
T __builtin_amdgcn_readlane(T value, int lane, BELFRY_SITE) {
  return read_lane(Converged{site}, value, lane);
}

template <class T>
T __builtin_amdgcn_readfirstlane(T value, BELFRY_SITE) {
  const Converged lanes{site};
  return read_lane(lanes, value, __builtin_ctzll(lanes(WaveOperation::ballot, 1)));
}

inline int __builtin_amdgcn_ds_bpermute(int byte_index, int value, BELFRY_SITE) {
  return read_lane(Converged{site}, value, byte_index / 4);
}

/// Adds to `base` the bits of `mask` that stand for those of lanes 0 to 31 below this one.
inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned base) {
  return base + __builtin_popcountll(mask & ((1ULL << lane_id()) - 1));
}

/// The same for lanes 32 to 63.
inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned base) {
  return base + __builtin_popcountll(mask & (((1ULL << lane_id()) - 1) >> 32U));
}

}  // namespace BELFRY_DIALECT
}  // namespace belfry::hal::executor::wave_calls

#undef BELFRY_MASKLESS
#undef BELFRY_SITE
// NOLINTEND(readability-identifier-naming)

using namespace belfry::hal::executor::wave_calls;
