// HIP's wave operations: those without a mask, and those whose mask has 64 bits.
//
// An NVIDIA GPU need not bring lanes together again after a branch. The forms without a mask work
// on the lanes that happen to be active, so portable code calls __syncwarp() first.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace belfry::hal::cuda_names {

/// `Result`, if `Mask` is as wide as HIP's masks. Narrower ones go to CUDA's own functions.
template <class Mask, class Result>
using IfWide = std::enable_if_t<sizeof(Mask) == sizeof(unsigned long long), Result>;

template <class T, class Shuffle>
__device__ __forceinline__ T by_words(T value, Shuffle shuffle) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  for (unsigned& word : words) word = shuffle(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

template <class T, class Combine>
__device__ T reduce_lanes(unsigned mask, T value, Combine combine) {
  unsigned rest = __ballot_sync(mask, 1);
  T result = __shfl_sync(mask, value, __ffs(rest) - 1);
  while ((rest &= rest - 1) != 0) {
    result = combine(result, __shfl_sync(mask, value, __ffs(rest) - 1));
  }
  return result;
}

}  // namespace belfry::hal::cuda_names

#define BELFRY_WAVE_CALL __device__ __forceinline__
#define BELFRY_WIDE_CALL(Result) BELFRY_WAVE_CALL belfry::hal::cuda_names::IfWide<Mask, Result>

inline namespace belfry_cuda {

BELFRY_WAVE_CALL unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

template <class Mask>
BELFRY_WIDE_CALL(void)
__syncwarp(Mask mask) {
  ::__syncwarp(static_cast<unsigned>(mask));
}

#define BELFRY_VOTE(Result, name)                                 \
  template <class Mask>                                           \
  BELFRY_WIDE_CALL(Result)                                        \
  name##_sync(Mask mask, int predicate) {                         \
    return ::name##_sync(static_cast<unsigned>(mask), predicate); \
  }                                                               \
  BELFRY_WAVE_CALL Result belfry##name(int predicate) {           \
    return ::name##_sync(__activemask(), predicate);              \
  }
BELFRY_VOTE(unsigned long long, __ballot)
BELFRY_VOTE(int, __any)
BELFRY_VOTE(int, __all)
#undef BELFRY_VOTE

#define BELFRY_SHUFFLE(name, Selector)                                                           \
  template <class Mask, class T>                                                                 \
  BELFRY_WIDE_CALL(T)                                                                            \
  name##_sync(Mask mask, T value, Selector selector, int width = warpSize) {                     \
    return belfry::hal::cuda_names::by_words(value, [=](unsigned word) {                         \
      return ::name##_sync(static_cast<unsigned>(mask), word, selector, width);                  \
    });                                                                                          \
  }                                                                                              \
  template <class T>                                                                             \
  BELFRY_WAVE_CALL T belfry##name(T value, Selector selector, int width = warpSize) {            \
    return name##_sync(static_cast<unsigned long long>(__activemask()), value, selector, width); \
  }
BELFRY_SHUFFLE(__shfl, int)
BELFRY_SHUFFLE(__shfl_up, unsigned)
BELFRY_SHUFFLE(__shfl_down, unsigned)
BELFRY_SHUFFLE(__shfl_xor, int)
#undef BELFRY_SHUFFLE

template <class Mask, class T>
BELFRY_WIDE_CALL(unsigned long long)
__match_any_sync(Mask mask, T value) {
  return ::__match_any_sync(static_cast<unsigned>(mask), value);
}

template <class Mask, class T>
BELFRY_WIDE_CALL(unsigned long long)
__match_all_sync(Mask mask, T value, int* all_match) {
  return ::__match_all_sync(static_cast<unsigned>(mask), value, all_match);
}

template <class T>
BELFRY_WAVE_CALL unsigned long long __match_any(T value) {
  return ::__match_any_sync(__activemask(), value);
}

template <class T>
BELFRY_WAVE_CALL unsigned long long __match_all(T value, int* all_match) {
  return ::__match_all_sync(__activemask(), value, all_match);
}

// CUDA's own take only 32-bit integers, and only from sm_80 on.
#define BELFRY_REDUCE(name, combined)                                                     \
  template <class Mask, class T>                                                          \
  BELFRY_WIDE_CALL(T)                                                                     \
  name(Mask mask, T value) {                                                              \
    return belfry::hal::cuda_names::reduce_lanes(static_cast<unsigned>(mask), value,      \
                                                 [](T a, T b) -> T { return combined; }); \
  }
BELFRY_REDUCE(__reduce_add_sync, a + b)
BELFRY_REDUCE(__reduce_min_sync, b < a ? b : a)
BELFRY_REDUCE(__reduce_max_sync, a < b ? b : a)
BELFRY_REDUCE(__reduce_and_sync, (a & b))
BELFRY_REDUCE(__reduce_or_sync, a | b)
BELFRY_REDUCE(__reduce_xor_sync, a ^ b)
#undef BELFRY_REDUCE

BELFRY_WAVE_CALL void __builtin_amdgcn_s_barrier() { __syncthreads(); }
BELFRY_WAVE_CALL void __builtin_amdgcn_wave_barrier() { ::__syncwarp(__activemask()); }
BELFRY_WAVE_CALL unsigned __builtin_amdgcn_wavefrontsize() { return warpSize; }
BELFRY_WAVE_CALL unsigned long long __builtin_amdgcn_read_exec() { return __activemask(); }

template <class T>
BELFRY_WAVE_CALL T __builtin_amdgcn_readlane(T value, int lane) {
  return belfry__shfl(value, lane);
}

template <class T>
BELFRY_WAVE_CALL T __builtin_amdgcn_readfirstlane(T value) {
  const unsigned long long mask = __activemask();
  return __shfl_sync(mask, value, __ffsll(mask) - 1);
}

}  // namespace belfry_cuda

#undef BELFRY_WIDE_CALL
#undef BELFRY_WAVE_CALL

// CUDA's headers still declare these names, for GPUs that it no longer supports.
#define __ballot(...) belfry__ballot(__VA_ARGS__)
#define __any(...) belfry__any(__VA_ARGS__)
#define __all(...) belfry__all(__VA_ARGS__)
#define __shfl(...) belfry__shfl(__VA_ARGS__)
#define __shfl_up(...) belfry__shfl_up(__VA_ARGS__)
#define __shfl_down(...) belfry__shfl_down(__VA_ARGS__)
#define __shfl_xor(...) belfry__shfl_xor(__VA_ARGS__)
