// Kernels that cannot finish end with a reason, and the machine goes on.
#include <hip/hip_cooperative_groups.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include <belfry/hal/base/error.hpp>

#include "tests/executor/own_machine.hpp"

namespace {

using doctest::Contains;

__global__ void set_word(int* word) { *word = 1; }

/// What a kernel that must fail prints. Checks that work queued behind it is dropped, and that
/// work queued after the report runs.
doctest::String failure_of(void (*kernel)(), unsigned threads = 64) {
  const OwnMachine machine;
  const Buffer<int> word;
  const int saved = dup(STDERR_FILENO);
  const int file = memfd_create("stderr", 0);
  dup2(file, STDERR_FILENO);
  kernel<<<2, threads>>>();
  set_word<<<1, 1>>>(word.get());
  const hipError_t status = hipDeviceSynchronize();
  dup2(saved, STDERR_FILENO);
  std::string text(4096, '\0');
  CHECK(pread(file, text.data(), text.size() - 1, 0) >= 0);
  close(file);
  close(saved);

  CHECK(status == hipErrorLaunchFailure);
  CHECK(hipGetLastError() == hipErrorLaunchFailure);
  CHECK(*word == 0);
  set_word<<<1, 1>>>(word.get());
  finish();
  CHECK(*word == 1);
  return text.data();
}

template <int Waves>
__global__ void __launch_bounds__(Waves* warpSize, 2) bounded() {}

TEST_CASE("a block may not exceed its kernel's launch bounds") {
  CHECK(failure_of(bounded<2>, 129) ==
        Contains("a block of 129 threads, but the __launch_bounds__ of bounded allow 128"));
  const OwnMachine machine;
  bounded<2><<<1, dim3(64, 2)>>>();
  CHECK(hipDeviceSynchronize() == hipSuccess);
}

constexpr int first_line = __LINE__;
__global__ void wait_for_each_other() {
  if (threadIdx.x < 3) __syncthreads();
  __syncwarp();
}

TEST_CASE("a deadlock is reported with the place where each group of threads waits") {
  const doctest::String text = failure_of(wait_for_each_other);
  const auto place = [](int line) {
    return "failures_test.hip:" + std::to_string(first_line + line);
  };
  CHECK(text == Contains("3 thread(s), the first being thread 0, wait in a block barrier at"));
  CHECK(text == Contains("61 thread(s), the first being thread 3, wait in a wave operation"));
  CHECK(text == Contains(place(2).c_str()));
  CHECK(text == Contains(place(3).c_str()));
}

#if defined(__x86_64__)  // Other processors have no unwinder for fibers.
constexpr int helper_line = __LINE__ + 1;
__device__ __forceinline__ void wait_in_helper() { __syncthreads(); }
__global__ void wait_through_helper() {
  if (threadIdx.x < 3) wait_in_helper();
  __syncwarp();
}

TEST_CASE("a deadlock is reported with each group's call stack, inlined frames included") {
  const std::string text = failure_of(wait_through_helper).c_str();
  const std::size_t inner = text.find("      wait_in_helper at ");
  const std::size_t outer = text.find("\n      wait_through_helper at ", inner);
  REQUIRE_MESSAGE(outer != std::string::npos, text);
  CHECK(text.substr(0, outer).ends_with(".hip:" + std::to_string(helper_line)));
  CHECK(text.substr(0, text.find('\n', outer + 1))
            .ends_with(".hip:" + std::to_string(helper_line + 2)));
}
#endif

__global__ void disagree_on_mask() { __syncwarp(threadIdx.x == 0 ? 3 : 7); }
__global__ void omit_own_lane() { __syncwarp(1); }
__global__ void wait_for_grid() { cooperative_groups::this_grid().sync(); }
__global__ void launch_from_kernel() { omit_own_lane<<<1, 1>>>(); }

TEST_CASE("misuse of masks, grid barriers and launches is named") {
  CHECK(failure_of(disagree_on_mask, 3) == Contains("deadlock in block 0"));
  CHECK(failure_of(omit_own_lane) == Contains("is lane 1, which the mask 0x1"));
  CHECK(failure_of(wait_for_grid) == Contains("hipLaunchCooperativeKernel"));
  CHECK(failure_of(launch_from_kernel) == Contains("Launch from the host"));
}

__global__ void trap_while_others_spin() {
  __syncthreads();
  if (blockIdx.x == 1 && threadIdx.x == 5) __trap();
  for (;;) executor::pause();
}

TEST_CASE("a trap ends the whole kernel") { CHECK(failure_of(trap_while_others_spin) == ""); }

__device__ int recurse(int depth) {
  volatile int frame[64] = {depth};
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

__global__ void recurse_deeply() {
  __syncthreads();
  if (threadIdx.x == 9) recurse(100'000'000);
}

// Above the size that AddressSanitizer moves to a stack of its own.
__global__ void use_large_array() {
  volatile char array[100'000];
  __syncthreads();
  for (volatile char& byte : array) byte = 1;
}

TEST_CASE("a stack overflow names the setting that mends it") {
  CHECK(failure_of(recurse_deeply) == Contains("thread 9 of block 0 overflowed its stack"));
  CHECK(failure_of(use_large_array) == Contains("BELFRY_STACK_SIZE"));
  const OwnMachine machine({.stack_size = 256 << 10});
  use_large_array<<<1, 4>>>();
  finish();
}

__global__ void spin_for_ever(int* started) {
  atomicExch(started, 1);
  for (volatile int spin = 1; spin != 0;) {
  }
}

TEST_CASE("cancelling ends a spinning kernel and drops the work behind it") {
  OwnMachine machine;
  const Buffer<int> words(2);
  spin_for_ever<<<2, 70>>>(&words[0]);
  set_word<<<1, 1>>>(&words[1]);
  for (unsigned attempt = 0; __atomic_load_n(&words[0], __ATOMIC_RELAXED) == 0; ++attempt) {
    belfry::hal::pause_host(attempt);
  }
  machine.cancel();
  CHECK(hipDeviceSynchronize() == hipErrorLaunchFailure);
  CHECK(words[1] == 0);
}

TEST_CASE("launches and options beyond the limits are refused") {
  CHECK_THROWS_AS(executor::Machine({.wave_size = 48}), belfry::Error);
  CHECK_THROWS_AS(executor::Machine({.stack_size = 100}), belfry::Error);
  const OwnMachine machine({.resident_blocks = 4});
  wait_for_grid<<<1, 1025>>>();
  CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
  wait_for_grid<<<1, 1, 1 << 20>>>();
  CHECK(hipGetLastError() == hipErrorInvalidValue);
  CHECK(hipLaunchCooperativeKernel(wait_for_grid, 4, 1, nullptr, 0, nullptr) == hipSuccess);
  finish();
  CHECK(hipLaunchCooperativeKernel(wait_for_grid, 5, 1, nullptr, 0, nullptr) ==
        hipErrorCooperativeLaunchTooLarge);
}

TEST_CASE("stale handles and ranges beyond an allocation are refused") {
  const OwnMachine machine;
  hipStream_t stream = nullptr;
  REQUIRE(hipStreamCreate(&stream) == hipSuccess);
  CHECK(hipStreamDestroy(stream) == hipSuccess);
  CHECK(hipStreamSynchronize(stream) == hipErrorInvalidHandle);
  const Buffer<char> bytes(10);
  CHECK(hipMemset(&bytes[4], 1, 6) == hipSuccess);
  CHECK(hipMemset(&bytes[4], 1, 7) == hipErrorInvalidValue);
  CHECK(hipFree(&bytes[1]) == hipErrorInvalidValue);
}

}  // namespace
