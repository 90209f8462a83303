// The recycling allocator on the GPU runtime of whichever platform this is compiled for.
#include <numeric>
#include <vector>

#include <belfry/allocator.hpp>
#include <belfry/device_buffer.hpp>

#include "tests/executor/support.hpp"

namespace belfry::test::gpu_pool_test {
namespace {

__global__ void add_into(int* sums, const int* terms) { sums[threadIdx.x] += terms[threadIdx.x]; }

int current_device() {
  int device = -1;
  REQUIRE(hipGetDevice(&device) == hipSuccess);
  return device;
}

int device_of(const void* memory) {
  hipPointerAttribute_t attributes{};
  REQUIRE(hipPointerGetAttributes(&attributes, memory) == hipSuccess);
  return attributes.device;
}

bool is_pinned(void* memory) {
  hipPointerAttribute_t attributes{};
  REQUIRE(hipPointerGetAttributes(&attributes, memory) == hipSuccess);
  REQUIRE(attributes.devicePointer == memory);
  return attributes.hostPointer == memory;
}

TEST_CASE("kernels and copies use a device buffer and a pinned vector") {
  std::vector<int, PinnedAllocator<int>> numbers(64);
  std::iota(numbers.begin(), numbers.end(), 1);
  const DeviceBuffer<int> sums(numbers.size());
  CHECK(is_pinned(numbers.data()));
  CHECK_FALSE(is_pinned(sums.data()));

  REQUIRE(hipMemcpyAsync(sums.data(), numbers.data(), sums.size_bytes(), hipMemcpyDefault,
                         nullptr) == hipSuccess);
  add_into<<<1, 64>>>(sums.data(), numbers.data());
  REQUIRE(hipMemcpyAsync(numbers.data(), sums.data(), sums.size_bytes(), hipMemcpyDefault,
                         nullptr) == hipSuccess);
  finish();
  CHECK(std::accumulate(numbers.begin(), numbers.end(), 0) == 64 * 65);
}

TEST_CASE("a buffer lies on the GPU that it names, and the current GPU stays as it was") {
  int gpus = 0;
  REQUIRE(hipGetDeviceCount(&gpus) == hipSuccess);
  for (const int current : {gpus - 1, 0}) {
    REQUIRE(hipSetDevice(current) == hipSuccess);
    CHECK(device_of(DeviceBuffer<char>(1).data()) == current);
    for (const int chosen : {0, gpus - 1}) {
      CHECK(device_of(DeviceBuffer<char>(1, chosen).data()) == chosen);
    }
    for (const int missing : {-1, gpus}) {
      CHECK_THROWS_WITH_AS(DeviceBuffer<char>(1, missing), doctest::Contains("select GPU"), Error);
    }
    CHECK(default_pool().trim() != 0);
    CHECK(current_device() == current);
  }
  finish();
}

TEST_CASE("more than the GPU has is a bad_alloc, and leaves no error in its runtime") {
  CHECK_THROWS_AS(DeviceBuffer<char>(std::size_t{1} << 45), OutOfMemory);
  CHECK(hipGetLastError() == hipSuccess);
}

struct Handshake {
  int started;
  int proceed;
  int was_told;
};

__global__ void wait_for_host(volatile Handshake* words) {
  words->started = 1;
  __threadfence_system();
  words->was_told = await_at_least(&words->proceed, 1) ? 1 : 0;
}

/// Whether `action` returned before the kernel gave up waiting for it.
template <class Action>
bool completes_while_a_kernel_waits(Action action) {
  const Buffer<Handshake> words(1, Buffer<Handshake>::pinned);
  wait_for_host<<<1, 1>>>(words.get());
  REQUIRE(hipGetLastError() == hipSuccess);
  while (__atomic_load_n(&words->started, __ATOMIC_ACQUIRE) == 0 &&
         hipStreamQuery(nullptr) == hipErrorNotReady) {
  }
  action();
  __atomic_store_n(&words->proceed, 1, __ATOMIC_RELEASE);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  return words->was_told == 1;
}

TEST_CASE("allocating and freeing complete while a kernel waits" *
          doctest::test_suite("concurrent")) {
  MemoryPool pool(hal::gpu_blocks());
  const auto use_both_kinds = [&](std::size_t count) {
    const DeviceBuffer on_gpu(count, Allocator<int>(pool));
    const DeviceBuffer on_host(count, PinnedAllocator<int>(pool));
  };
  use_both_kinds(1000);
  CHECK(completes_while_a_kernel_waits([&] { use_both_kinds(1000); }));
  CHECK(pool.stats().hits == 2);
  CHECK(completes_while_a_kernel_waits([&] { use_both_kinds(1'000'000); }));
  CHECK(pool.stats().misses == 4);
}

}  // namespace
}  // namespace belfry::test::gpu_pool_test
