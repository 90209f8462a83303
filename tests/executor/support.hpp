// What the tests of the HIP subset share. It compiles for every platform.
#pragma once

#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <cstddef>

/// Zeroed memory that host and kernels both use: in turn if managed, and at once if pinned.
template <class T>
class Buffer {
 public:
  enum Kind { managed, pinned };

  explicit Buffer(std::size_t count = 1, Kind kind = managed) : kind_(kind) {
    const std::size_t size = count * sizeof(T);
    REQUIRE((kind == pinned ? hipHostMalloc(&data_, size) : hipMallocManaged(&data_, size)) ==
            hipSuccess);
    memset(static_cast<void*>(data_), 0, size);
  }
  ~Buffer() { static_cast<void>(kind_ == pinned ? hipHostFree(data_) : hipFree(data_)); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  T* get() const { return data_; }
  T& operator*() const { return *data_; }
  T* operator->() const { return data_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  Kind kind_;
};

inline void finish() {
  REQUIRE(hipGetLastError() == hipSuccess);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
}

/// Counts a kernel's expectations, and keeps the line of one that failed.
struct Verdict {
  unsigned checked;
  int failed_line;
};

inline __device__ void expect(Verdict* verdict, bool holds, int line) {
  atomicAdd(&verdict->checked, 1U);
  if (!holds) atomicMax(&verdict->failed_line, line);
}

#define EXPECT(...) expect(verdict, (__VA_ARGS__), __LINE__)

inline void check_verdict(const Buffer<Verdict>& verdict) {
  finish();
  CHECK(verdict->checked > 0);
  CHECK(verdict->failed_line == 0);
}

/// Runs a kernel that states its expectations with EXPECT.
inline void check_kernel(void (*kernel)(Verdict*), dim3 grid, dim3 block, std::size_t shared = 0) {
  const Buffer<Verdict> verdict;
  hipLaunchKernelGGL(kernel, grid, block, shared, nullptr, verdict.get());
  check_verdict(verdict);
}

/// The bound on every spin, in ticks of clock64(): at least ten seconds on any GPU.
constexpr long long patience = 30'000'000'000;

/// Polls with plain volatile loads.
inline __device__ bool await_at_least(const volatile int* word, int value) {
  const long long start = clock64();
  while (clock64() - start < patience) {
    for (int i = 0; i < 100'000; ++i) {
      if (*word >= value) return true;
    }
  }
  return false;
}

/// The mask of lanes 0 to `count` - 1.
inline __host__ __device__ unsigned long long lanes_below(unsigned count) {
  return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}
