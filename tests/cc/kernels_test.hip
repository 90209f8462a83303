// What the rewriter's output means, checked by running it.
#include <doctest/doctest.h>

#include <array>

#include "tests/cc/kernels.hpp"

namespace {

constexpr int blocks = 3;
constexpr int threads = 8;
constexpr std::size_t dynamic_bytes = threads * sizeof(int);

/// Runs `kernel`, each of whose threads must report the number of its block's first thread.
void check_shared_in_block(void (*kernel)(int*)) {
  std::array<int, std::size_t{blocks} * threads> seen{};
  int* out = nullptr;
  REQUIRE(hipMalloc(&out, sizeof seen) == hipSuccess);
  (*kernel)<<<blocks, threads, dynamic_bytes>>>(out);
  REQUIRE(hipMemcpy(seen.data(), out, sizeof seen, hipMemcpyDeviceToHost) == hipSuccess);
  REQUIRE(hipFree(out) == hipSuccess);
  for (int i = 0; i < blocks * threads; ++i) CHECK(seen[i] == 100 + i / threads * threads);
}

__device__ int global_thread() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ void exchange(volatile int* slot, int* out) {
  if (threadIdx.x == 0) *slot = 100 + global_thread();
  __syncthreads();
  out[global_thread()] = *slot;
}

template <class T>
__global__ void declarators(int* out) {
  __shared__ T values[4], *pointer, (*row)[4];
  static __shared__ volatile int never_used;
  static_assert(sizeof values == 4 * sizeof(T));
  row = &values;
  pointer = &(*row)[2];
  exchange(pointer, out);
}

__global__ void aligned(int* out) {
  __shared__ char odd;
  __shared__ __attribute__((aligned(64))) int value;
  odd = 1;
  if (reinterpret_cast<std::uintptr_t>(&value) % 64 == 0) exchange(&value, out);
}

__global__ void dynamic(int* out) {
  extern __shared__ int memory[];
  exchange(&memory[threads - 1], out);
}

__global__ void lambdas(int* out) {
  __shared__ int values[2];
  const int number = 100 + global_thread();
  if (threadIdx.x == 0) [=] { values[1] = number; }();
  __syncthreads();
  out[global_thread()] = [] { return values[1]; }();
}

__global__ void jumps(int* out) {
  switch (blockIdx.x) {
    case 0: __shared__ int value; [[fallthrough]];
    default: exchange(&value, out);
  }
}

namespace tile {
__shared__ int cells[2];
}

__device__ int* second(int* cells) { return cells + 1; }

__global__ void at_namespace_scope(int* out) { exchange(second(tile::cells), out); }

__global__ void across_units(int* out) {
  if (threadIdx.x == 0) *header_slot() = 100 + global_thread();
  __syncthreads();
  out[global_thread()] = *header_slot_from_other_unit();
}

template <class Kernel>
void launch_through_star(Kernel&& kernel, int* out) {
  *kernel<<<1, 1>>>(out);
}

__global__ void increment(int* out) { ++*out; }

}  // namespace

TEST_CASE("a star before a launch belongs to the kernel") {
  int count = 0;
  launch_through_star(increment, &count);
  launch_through_star(&increment, &count);
  REQUIRE(hipDeviceSynchronize() == hipSuccess);
  CHECK(count == 2);
}

TEST_CASE("shared variables are one to a block") {
  SUBCASE("with several declarators") { check_shared_in_block(declarators<int>); }
  SUBCASE("when aligned") { check_shared_in_block(aligned); }
  SUBCASE("when sized by the launch") { check_shared_in_block(dynamic); }
  SUBCASE("in lambdas") { check_shared_in_block(lambdas); }
  SUBCASE("past a case label") { check_shared_in_block(jumps); }
  SUBCASE("at namespace scope") { check_shared_in_block(at_namespace_scope); }
  SUBCASE("in an inline function of two units") { check_shared_in_block(across_units); }
}
