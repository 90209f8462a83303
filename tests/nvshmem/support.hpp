// These tests are one PE of a job of 3 that `belfry run` has started.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <vector>

#include <nvshmem.h>
#include <nvshmemx.h>

namespace belfry::test {

constexpr int pes = 3;

/// Who makes a call.
enum class Form : std::uint8_t { thread, warp, block, stream, host };
constexpr Form every_form[]{Form::thread, Form::warp, Form::block, Form::stream, Form::host};
/// Several waves on any GPU, so that a warp's call and a block's differ.
constexpr unsigned block_threads = 128;

/// Whether this thread of a block of `block_threads` takes part.
__device__ inline bool takes_part(Form form) {
  if (form == Form::block) return true;
  return threadIdx.x < (form == Form::warp ? static_cast<unsigned>(warpSize) : 1U);
}

// Each of these makes a call in one form, given its name without prefix or suffix.
#define BY_THREAD(name, ...) nvshmem_##name(__VA_ARGS__);
#define BY_WARP(name, ...) nvshmemx_##name##_warp(__VA_ARGS__);
#define BY_BLOCK(name, ...) nvshmemx_##name##_block(__VA_ARGS__);
#define BY_STREAM(name, ...) nvshmemx_##name##_on_stream(__VA_ARGS__, stream);

/// In a kernel, makes the calls of `LIST(CALL)` in the form `form`.
#define IN_KERNEL(LIST)            \
  if (!takes_part(form)) return;   \
  if (form == Form::thread) {      \
    LIST(BY_THREAD)                \
  } else if (form == Form::warp) { \
    LIST(BY_WARP)                  \
  } else {                         \
    LIST(BY_BLOCK)                 \
  }

/// Holds the library for one test case. The heap is GPU memory, so the host only copies it.
class Session {
 public:
  Session() {
    nvshmem_init();
    me = nvshmem_my_pe();
    next = (me + 1) % pes;
    previous = (me + pes - 1) % pes;
    REQUIRE(nvshmem_n_pes() == pes);
    REQUIRE(hipStreamCreate(&stream) == hipSuccess);
    REQUIRE(hipHostMalloc(&failed_line, sizeof(int)) == hipSuccess);
    *failed_line = 0;
  }
  ~Session() {
    nvshmem_finalize();
    static_cast<void>(hipStreamDestroy(stream));
    static_cast<void>(hipHostFree(failed_line));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Zeroed and symmetric.
  template <class T>
  static T* make(std::size_t count = 1) {
    return static_cast<T*>(nvshmem_calloc(count, sizeof(T)));
  }
  /// Symmetric, and filled on every PE.
  template <class T>
  static T* make(const std::vector<T>& values) {
    T* array = make<T>(values.size());
    REQUIRE(hipMemcpy(array, values.data(), values.size() * sizeof(T), hipMemcpyDefault) ==
            hipSuccess);
    REQUIRE(hipDeviceSynchronize() == hipSuccess);
    nvshmem_barrier_all();
    return array;
  }
  template <class T>
  static std::vector<T> read(const T* array, std::size_t count = 1) {
    std::vector<T> values(count);
    REQUIRE(hipMemcpy(values.data(), array, count * sizeof(T), hipMemcpyDefault) == hipSuccess);
    return values;
  }

  /// Waits for the kernels, checks what they and the host expected, and meets the other PEs.
  void check() const {
    REQUIRE(hipGetLastError() == hipSuccess);
    REQUIRE(hipDeviceSynchronize() == hipSuccess);
    CHECK(*failed_line == 0);
    nvshmem_barrier_all();
  }

  int* failed_line = nullptr;
  hipStream_t stream = nullptr;
  int me;
  int next;
  int previous;
};

BELFRY_HD inline void expect(int* failed_line, bool holds, int line) {
  if (!holds && *failed_line == 0) *failed_line = line;
}

/// For code that kernels run. An `int* failed_line` must be in scope.
#define EXPECT(...) ::belfry::test::expect(failed_line, (__VA_ARGS__), __LINE__)

}  // namespace belfry::test
