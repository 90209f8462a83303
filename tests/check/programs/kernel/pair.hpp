// What the kernel programs share. Each has one bug, which the argument `fixed` corrects.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include <hip/hip_runtime.h>
#include <belfry/batch.hpp>
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;
using std::uint64_t;

// Kernels take this by value.
struct Pe {
  bool fixed;
  int me;
  int next;
};

inline bool asks_for_twin(int argc, char** argv) {
  return argc > 1 && std::strcmp(argv[1], "fixed") == 0;
}

inline void must(hipError_t status) {
  if (status != hipSuccess) std::exit(2);
}

inline Pe start(int argc, char** argv) {
  rocshmem_init();
  const int me = rocshmem_my_pe();
  return {asks_for_twin(argc, argv), me, (me + 1) % rocshmem_n_pes()};
}

// Waits for every PE's kernels, and completes what they posted on the default context.
inline void settle() {
  must(hipDeviceSynchronize());
  rocshmem_barrier_all();
}

inline int finish() {
  settle();
  rocshmem_finalize();
  return 0;
}

// Zeroed on every PE before any returns.
template <typename T>
T* symmetric(std::size_t count = 1) {
  return static_cast<T*>(rocshmem_calloc(count, sizeof(T)));
}

// Zeroed device memory that is not symmetric.
template <typename T>
T* on_device(std::size_t count = 1) {
  T* memory = nullptr;
  must(hipMalloc(&memory, count * sizeof(T)));
  must(hipMemset(memory, 0, count * sizeof(T)));
  must(hipDeviceSynchronize());
  return memory;
}

inline hipStream_t new_stream() {
  hipStream_t stream = nullptr;
  must(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

// Only the corrected twin has to be right. The volatile keeps the caller's loads in both.
__host__ __device__ inline void expect(Pe pe, bool right) {
  const volatile bool seen = right;
  if (!seen && pe.fixed) __builtin_trap();
}
