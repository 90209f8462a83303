// Kernels in CUDA source. What is undefined on a GPU is tried only on the CPU executor.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <type_traits>

#include "tests/executor/support.hpp"

#ifdef BELFRY_GPU_CPU
// With NVIDIA's values in its table.
#include "tests/executor/intrinsics_test.hip"  // NOLINT(bugprone-suspicious-include)
#include "tests/executor/own_machine.hpp"
#endif

namespace {

namespace groups = cooperative_groups;

constexpr unsigned whole_warp = 0xffff'ffff;

__global__ void use_warps(Verdict* verdict) {
  const unsigned lane = threadIdx.x % 32;
  static_assert(std::is_same_v<decltype(__ballot_sync(0, 0)), unsigned>);
  static_assert(std::is_same_v<decltype(__activemask()), unsigned>);
  EXPECT(warpSize == 32);
  EXPECT(~__ballot_sync(whole_warp, lane != 3) == 8);
  const unsigned half = lane < 16 ? 0xffff : 0xffff'0000;
  EXPECT(__match_any_sync(half, 0) == half);
  EXPECT(__shfl_xor_sync(half, threadIdx.x, 1) == (threadIdx.x ^ 1U));
  EXPECT(__bfloat162int_ru(__float2bfloat16_rd(2.51F)) == 3);
}

TEST_CASE("a warp has 32 lanes, and a mask has 32 bits") { check_kernel(use_warps, 1, 64); }

__device__ unsigned last_rank(groups::thread_group group, unsigned* slot) {
  if (group.thread_rank() == group.size() - 1) *slot = group.thread_rank();
  group.sync();
  return *slot;
}

__global__ void use_groups(Verdict* verdict) {
  __shared__ unsigned slots[9];
  const groups::thread_block block = groups::this_thread_block();
  const auto tile = groups::tiled_partition<8>(block);
  const unsigned rank = tile.thread_rank();
  EXPECT(last_rank(block, &slots[8]) == 63);
  EXPECT(last_rank(tile, &slots[tile.meta_group_rank()]) == 7);
  EXPECT(groups::reduce(tile, rank, groups::plus<unsigned>()) == 28);
  EXPECT(groups::reduce(tile, rank, groups::greater<unsigned>()) == 7);
  EXPECT(groups::inclusive_scan(tile, 2U) == 2 * rank + 2);
  EXPECT(groups::exclusive_scan(tile, 2U) == 2 * rank);
}

TEST_CASE("cooperative groups reduce and scan, and a block is a group") {
  check_kernel(use_groups, 1, 64);
}

#ifdef __CUDA_ARCH__
#define ON_THIS_SIDE(host, device) device
#else
#define ON_THIS_SIDE(host, device) host
#endif

#if __CUDA_ARCH__ >= 700
__device__ int only_for_new_gpus() { return 70; }
#else
__device__ int only_for_new_gpus() { return 0; }
#endif

__host__ __device__ int side() { return ON_THIS_SIDE(1, 2); }

template <class Call>
__global__ void report_sides(int* out, Call call) {
  out[0] = side();
  out[1] = only_for_new_gpus();
  out[2] = call();
#if __CUDA_ARCH__ >= 700
  out[3] = __LINE__ - __builtin_LINE() + 1;
#endif
}

TEST_CASE("__CUDA_ARCH__ is defined for the device and not for the host") {
  const Buffer<int> out(4);
  report_sides<<<1, 1>>>(out.get(), [] __device__() { return ON_THIS_SIDE(3, 4); });
  finish();
  CHECK(side() == 1);
  CHECK(ON_THIS_SIDE(5, 6) == 5);
  CHECK(out[0] == 2);
  CHECK(out[1] == 70);
  CHECK(out[2] == 4);
  CHECK(out[3] == 1);
}

#ifdef BELFRY_GPU_CPU

__global__ void spin_beside_active_mask(Verdict* verdict) {
  __shared__ int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 1) EXPECT(await_at_least(&flag, 1));
  EXPECT((__activemask() >> threadIdx.x & 1U) == 1);
  if (threadIdx.x == 0) atomicExch(&flag, 1);
}

TEST_CASE("__activemask does not wait for a lane that spins") {
  check_kernel(spin_beside_active_mask, 1, 32);
}

__global__ void sum_as_if_in_lockstep(int* sum) {
  __shared__ volatile int terms[64];
  terms[threadIdx.x] = 1;
  terms[threadIdx.x + 32] = 0;
  __syncwarp();
  for (unsigned step = 16; step > 0; step /= 2)
    terms[threadIdx.x] = terms[threadIdx.x] + terms[threadIdx.x + step];
  if (threadIdx.x == 0) *sum = terms[0];
}

__global__ void sum_beyond_mask(int* sum) {
  int term = 1;
  for (unsigned step = 16; step > 0; step /= 2) term += __shfl_down_sync(0xffff, term, step) & 0xff;
  if (threadIdx.x == 0) *sum = term;
}

TEST_CASE("a sum that leans on lockstep, or on lanes outside its mask, comes out wrong") {
  const Buffer<int> sums(2);
  sum_as_if_in_lockstep<<<1, 32>>>(&sums[0]);
  sum_beyond_mask<<<1, 16>>>(&sums[1]);
  finish();
  CHECK(sums[0] != 32);
  CHECK(sums[1] != 16);
}

__global__ void mix_functions_in_one_mask(int* word) {
  if (threadIdx.x == 0) {
    __syncwarp(whole_warp);
  } else {
    *word = __shfl_sync(whole_warp, 1, 1);
  }
}

__global__ void set_to_one(int* word) { *word = 1; }

TEST_CASE("lanes of a mask must call the same function, and a failed kernel ends all work") {
  const OwnMachine machine;
  const Buffer<int> word;
  cudaStream_t other = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking) == cudaSuccess);
  mix_functions_in_one_mask<<<1, 32>>>(word.get());
  CHECK(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
  set_to_one<<<1, 1, 0, other>>>(word.get());
  CHECK(cudaStreamSynchronize(other) == cudaErrorLaunchFailure);
  CHECK(*word == 0);
  int* more = nullptr;
  CHECK(cudaGetLastError() == cudaErrorLaunchFailure);
  CHECK(cudaGetLastError() == cudaErrorLaunchFailure);
  CHECK(cudaMalloc(&more, sizeof(int)) == cudaErrorLaunchFailure);
  CHECK(cudaMemsetAsync(word.get(), 0, sizeof(int), other) == cudaErrorLaunchFailure);
  CHECK(cudaStreamCreate(&other) == cudaErrorLaunchFailure);
}

template <int Bytes>
__global__ void use_both_kinds_of_shared_memory() {
  __shared__ char first[Bytes];
  __shared__ char second[Bytes];
  extern __shared__ char dynamic[];  // NOLINT(readability-redundant-declaration)
  first[0] = second[0] = dynamic[0] = 1;
}

TEST_CASE("a block's 48 KiB of shared memory hold its variables and its dynamic memory together") {
  const auto runs = [](void (*kernel)(), std::size_t dynamic_bytes) {
    const OwnMachine machine;
    kernel<<<2, 2, dynamic_bytes>>>();
    return cudaDeviceSynchronize() == cudaSuccess;
  };
  constexpr auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  const auto small = use_both_kinds_of_shared_memory<16 << 10>;
  const auto large = use_both_kinds_of_shared_memory<25 << 10>;
  CHECK(runs(small, 16 << 10));
  CHECK(!runs(small, (16 << 10) + 1));
  REQUIRE(cudaFuncSetAttribute(small, attribute, 195 << 10) == cudaSuccess);
  CHECK(runs(small, 195 << 10));
  REQUIRE(cudaFuncSetAttribute(large, attribute, 1) == cudaSuccess);
  CHECK(!runs(large, 1));
}

#endif

}  // namespace
