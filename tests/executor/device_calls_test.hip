// What kernels may expect of HIP, on the CPU executor and on a real GPU alike.
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>

#include "tests/executor/support.hpp"

namespace {

namespace cg = cooperative_groups;

constexpr unsigned long long whole_wave = ~0ULL;
constexpr unsigned long long even_lanes = 0x5555'5555'5555'5555ULL;

__global__ void mark_position(int* visits, Verdict* verdict) {
  const unsigned thread = threadIdx.x + blockDim.x * (hipThreadIdx_y + blockDim.y * threadIdx.z);
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + hipGridDim_y * hipBlockIdx_z);
  EXPECT(__lane_id() == thread % warpSize);
  atomicAdd(&visits[block * blockDim.x * blockDim.y * blockDim.z + thread], 1);
}

TEST_CASE("every thread of a three-dimensional grid runs once and knows its place") {
  constexpr int threads = 2 * 3 * 4 * 5 * 7 * 3;
  const Buffer<int> visits(threads);
  const Buffer<Verdict> verdict;
  mark_position<<<dim3(2, 3, 4), dim3(5, 7, 3)>>>(visits.get(), verdict.get());
  check_verdict(verdict);
  int once = 0;
  for (int i = 0; i < threads; ++i) once += visits[i] == 1;
  CHECK(once == threads);
}

__global__ void rotate_through_shared(Verdict* verdict) {
  __shared__ unsigned fixed[200], total;
  extern __shared__ unsigned sized[];
  const unsigned next = (threadIdx.x + 67) % blockDim.x;
  if (threadIdx.x == 0) total = 0;
  for (unsigned round = 0; round < 3; ++round) {
    fixed[threadIdx.x] = blockIdx.x * 1000 + threadIdx.x + round;
    sized[threadIdx.x] = ~fixed[threadIdx.x];
    __syncthreads();
    EXPECT(fixed[next] == blockIdx.x * 1000 + next + round && sized[next] == ~fixed[next]);
    atomicAdd(&total, 1U);
    __syncthreads();
  }
  EXPECT(total == 3 * blockDim.x);
  EXPECT(__syncthreads_count(threadIdx.x % 4 == 0) == 50);
  EXPECT(__syncthreads_or(threadIdx.x == 199) && !__syncthreads_and(threadIdx.x != 3));
}

TEST_CASE("shared memory belongs to one block, and barriers order it") {
  check_kernel(rotate_through_shared, 9, 200, 200 * sizeof(unsigned));
}

__global__ void leave_before_barrier(Verdict* verdict) {
  __shared__ int word;
  if (threadIdx.x >= 70 || threadIdx.x % 3 == 1) return;
  if (threadIdx.x == 69) word = 5;
  __syncthreads();
  EXPECT(word == 5);
}

TEST_CASE("a barrier does not wait for threads that have exited") {
  check_kernel(leave_before_barrier, 2, 256);
}

__global__ void meet_in_halves(Verdict* verdict) {
  __shared__ unsigned words[2];
  const unsigned half = threadIdx.x / 128;
  for (unsigned round = 0; round < 2 + 3 * half; ++round) {
    if (threadIdx.x % 128 == 127) words[half] = round;
    __barrier_sync_count(1 + half, 128);
    EXPECT(words[half] == round);
    __barrier_sync_count(1 + half, 128);
  }
}

TEST_CASE("named barriers let parts of a block keep their own pace") {
  check_kernel(meet_in_halves, 1, 256);
}

__global__ void shuffle_every_way(Verdict* verdict) {
  const int lane = static_cast<int>(__lane_id());
  const int mine = 100 + lane;
  __syncwarp();
  const int from_five = __shfl(mine, 5);
  const int wrapped = __shfl(mine, 11, 8);
  const int up = __shfl_up(mine, 3, 16);
  const int down = __shfl_down(mine, 3, 16);
  const int across = __shfl_xor(mine, 8, 8);
  const double wide = __shfl_xor_sync(whole_wave, lane + 0.25, 1);
  const long long last = __shfl_sync(whole_wave, (1LL << 40) + lane, warpSize - 1);
  const int first = __builtin_amdgcn_readfirstlane(mine);
  EXPECT(from_five == 105 && first == 100);
  EXPECT(wrapped == 100 + lane / 8 * 8 + 3);
  EXPECT(up == (lane % 16 >= 3 ? mine - 3 : mine));
  EXPECT(down == (lane % 16 < 13 ? mine + 3 : mine));
  EXPECT(across == ((lane & 8) != 0 ? mine - 8 : mine));
  EXPECT(wide == (lane ^ 1) + 0.25);
  EXPECT(last == (1LL << 40) + warpSize - 1);
}

TEST_CASE("shuffles stay within their segment and carry values of any width") {
  check_kernel(shuffle_every_way, 1, 128);
}

__global__ void vote_in_partial_wave(Verdict* verdict) {
  const unsigned lane = __lane_id();
  const unsigned count = min(blockDim.x - (threadIdx.x - lane), static_cast<unsigned>(warpSize));
  const unsigned long long present = lanes_below(count);
  const unsigned long long evens = __ballot(lane % 2 == 0);
  const int all = __all(1);
  const int not_all = __all(lane != 2);
  const int any = __any(lane == 2);
  int same = 0;
  EXPECT(evens == (present & even_lanes) && all && !not_all && any);
  EXPECT(__match_any_sync(present, lane % 2) == (present & (even_lanes << lane % 2)));
  EXPECT(__match_all_sync(present, 7, &same) == present && same);
  EXPECT(__match_all_sync(present, lane, &same) == 0 && !same);
  EXPECT(__reduce_add_sync(present, lane) == count * (count - 1) / 2);
  EXPECT(__reduce_max_sync(present, lane) == count - 1);
}

TEST_CASE("votes, matches and reductions count only the lanes of a partial wave") {
  check_kernel(vote_in_partial_wave, 1, 71);
}

__global__ void work_in_two_groups(Verdict* verdict) {
  const unsigned lane = __lane_id();
  const unsigned long long group = (even_lanes << lane % 2) & lanes_below(warpSize);
  for (unsigned round = 0; round < 1 + 4 * (lane % 2) + threadIdx.x / warpSize; ++round) {
    EXPECT(__ballot_sync(group, 1) == group);
    EXPECT(__shfl_sync(group, lane + round, static_cast<int>(lane % 2)) == lane % 2 + round);
  }
  EXPECT(__ballot_sync(whole_wave, 1) == lanes_below(warpSize));
}

TEST_CASE("groups and waves that pass different numbers of masked operations do not mix") {
  check_kernel(work_in_two_groups, 2, 192);
}

struct Counters {
  int sum, low, high, swapped;
  unsigned bits, ring;
  unsigned long long wide;
  float real;
};

__global__ void update_counters(Counters* counters) {
  const int id = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  atomicAdd_system(&counters->sum, 3);
  atomicSub(&counters->sum, 1);
  atomicMin(&counters->low, -id);
  __hip_atomic_fetch_max(&counters->high, id, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  atomicOr(&counters->bits, 1U << id % 20);
  atomicInc(&counters->ring, 6U);
  __hip_atomic_fetch_add(&counters->wide, 1ULL << 33U, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_SYSTEM);
  atomicAdd(&counters->real, 0.5F);
  __threadfence_system();
  int seen = __hip_atomic_load(&counters->swapped, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
  while (!__hip_atomic_compare_exchange_strong(&counters->swapped, &seen, seen + 1,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                               __HIP_MEMORY_SCOPE_AGENT)) {
  }
}

TEST_CASE("atomics lose no update") {
  const Buffer<Counters> counters;
  update_counters<<<3, 100>>>(counters.get());
  finish();
  CHECK(counters->sum == 600);
  CHECK(counters->low == -299);
  CHECK(counters->high == 299);
  CHECK(counters->swapped == 300);
  CHECK(counters->bits == 0xfffff);
  CHECK(counters->ring == 300 % 7);
  CHECK(counters->wide == 300ULL << 33U);
  CHECK(counters->real == 150);
}

// Each waits for the one after it, so none can finish unless all are running.
__global__ void pass_baton_backwards(int* baton, Verdict* verdict) {
  if (threadIdx.x % 64 != 0) return;
  const int turn = static_cast<int>((gridDim.x - blockIdx.x) * 2 - 1 - threadIdx.x / 64);
  EXPECT(await_at_least(baton, turn));
  atomicAdd(baton, 1);
}

TEST_CASE("a bare spin loop can wait for a later wave and a later block") {
  const Buffer<int> baton;
  const Buffer<Verdict> verdict;
  pass_baton_backwards<<<12, 128>>>(baton.get(), verdict.get());
  check_verdict(verdict);
  CHECK(*baton == 24);
}

__global__ void use_groups(unsigned* arrivals, Verdict* verdict) {
  const cg::grid_group grid = cg::this_grid();
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  EXPECT(tile.thread_rank() == threadIdx.x % 8 && tile.meta_group_rank() == threadIdx.x / 8);
  EXPECT(tile.shfl(threadIdx.x, 2) == threadIdx.x / 8 * 8 + 2);
  EXPECT(tile.ballot(tile.thread_rank() < 3) == 7);
  EXPECT(grid.thread_rank() == blockIdx.x * blockDim.x + threadIdx.x);
  for (unsigned round = 1; round <= 3; ++round) {
    atomicAdd(arrivals, 1U);
    grid.sync();
    EXPECT(atomicAdd(arrivals, 0U) == round * grid.size());
    grid.sync();
  }
}

TEST_CASE("a cooperative launch has tiles and a barrier for the whole grid") {
  const Buffer<unsigned> arrivals;
  const Buffer<Verdict> verdict;
  unsigned* first = arrivals.get();
  Verdict* second = verdict.get();
  void* arguments[] = {static_cast<void*>(&first), static_cast<void*>(&second)};
  CHECK(hipLaunchCooperativeKernel(use_groups, 5, 96, arguments, 0, nullptr) == hipSuccess);
  check_verdict(verdict);
}

__device__ unsigned half_bits(float value) { return __half_as_ushort(__float2half(value)); }

__global__ void use_short_floats(Verdict* verdict) {
  EXPECT(half_bits(1) == 0x3c00 && half_bits(-2) == 0xc000 && half_bits(-0.0F) == 0x8000);
  EXPECT(half_bits(65519) == 0x7bff && half_bits(65520) == 0x7c00 && half_bits(1e9F) == 0x7c00);
  EXPECT(half_bits(2049) == half_bits(2048) && half_bits(2051) == half_bits(2052));
  EXPECT(half_bits(0x1p-24F) == 1 && half_bits(0x1p-25F) == 0 && half_bits(0x1.8p-24F) == 2);
  EXPECT(__bfloat16_as_ushort(__float2bfloat16(257)) == 0x4380);
  EXPECT(__bfloat16_as_ushort(__float2bfloat16(259)) == 0x4382);
  EXPECT(__half2float(__float2half(1.5F) * __float2half(3) + __float2half(1)) == 5.5F);
  EXPECT(__high2float(__hadd2(__floats2half2_rn(1, 2), __floats2half2_rn(3, 4))) == 6);
  bool exact = true;
  for (unsigned bits = threadIdx.x; bits < 0x10000; bits += blockDim.x) {
    const auto pattern = static_cast<unsigned short>(bits);
    const __half value = __ushort_as_half(pattern);
    const __hip_bfloat16 brain = __ushort_as_bfloat16(pattern);
    exact &= __hisnan(value) ? (bits & 0x7fffU) > 0x7c00 : half_bits(__half2float(value)) == bits;
    exact &= __hisnan(brain) || __float_as_uint(__bfloat162float(brain)) == bits << 16U;
  }
  EXPECT(exact);
}

TEST_CASE("16-bit floats round to nearest even and convert back exactly") {
  check_kernel(use_short_floats, 1, 32);
}

__global__ void use_intrinsics(int4* vectors, Verdict* verdict) {
  static_assert(sizeof(int4) == 16 && alignof(int4) == 16 && sizeof(float3) == 12);
  vectors[1] = __ldg(&vectors[0]);
  __builtin_nontemporal_store(__builtin_nontemporal_load(&vectors[0].y) + 5, &vectors[1].x);
  EXPECT(vectors[1].x == 7 && vectors[1].w == 4);
  EXPECT(__popc(0xf0f0U) == 8 && __popcll(~0ULL) == 64 && __brev(1) == 0x8000'0000);
  EXPECT(__ffs(0) == 0 && __ffs(8) == 4 && __ffsll(1LL << 40) == 41);
  EXPECT(__clz(0) == 32 && __clz(1) == 31 && __clzll(1) == 63);
  EXPECT(__byte_perm(0x3322'1100, 0x7766'5544, 0x0527) == 0x0055'2277);
  EXPECT(min(-1, 2) == -1 && max(1.5F, 2.0F) == 2 && __umulhi(1U << 31U, 6) == 3);
  const long long start = wall_clock64();
  for (int i = 0; i < 100'000'000 && wall_clock64() == start; ++i) __builtin_amdgcn_s_sleep(1);
  EXPECT(wall_clock64() > start);
}

TEST_CASE("vectors, bit operations and the wall clock work") {
  const Buffer<int4> vectors(2);
  const Buffer<Verdict> verdict;
  vectors[0] = make_int4(1, 2, 3, 4);
  use_intrinsics<<<1, 1>>>(vectors.get(), verdict.get());
  check_verdict(verdict);
}

}  // namespace
