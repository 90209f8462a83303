#include <array>

#include "tests/rocshmem/support.hpp"

namespace belfry::test::collectives_test {
namespace {

using namespace rocshmem;

/// The collectives run on PEs 0 and 2, so that a rank in the team is not one in the world.
struct Pair : Session {
  Pair() {
    REQUIRE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 2, 2, nullptr, 0, &team) == 0);
    source[0] = me == 0 ? 6 : 12;
    source[1] = me == 0 ? 1 : 2;
    rocshmem_barrier_all();
  }

  rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
  int* source = make<int>(2);
  int* dest = make<int>(2);
};

/// Checks `dest` and clears it.
BELFRY_HD void expect_pair(int* failed_line, int* dest, int first, int second, int line) {
  belfry::detail::once<belfry::detail::WorkGroup>([&] {
    expect(failed_line, dest[0] == first && dest[1] == second, line);
    dest[0] = dest[1] = 0;
  });
}
#define GIVES(first, second, call) \
  call;                            \
  expect_pair(failed_line, dest, first, second, __LINE__)
#define ARGUMENTS ctx, team, dest, source, 1

/// A tensor and a coordinate, as the tile calls take them.
struct Vector {
  using element_type = int;  // NOLINT(readability-identifier-naming)
  static constexpr int ndim = 1;
  int* data;
  [[nodiscard]] __device__ int* data_handle() const { return data; }
  [[nodiscard]] __device__ static int stride(int /*dim*/) { return 1; }
};
struct Index {
  int value;
  [[nodiscard]] __device__ int get(int /*dim*/) const { return value; }
};

__global__ void collect(int* failed_line, rocshmem_team_t team, int* dest, int* source) {
  __shared__ rocshmem_ctx_t ctx;
  EXPECT(rocshmem_wg_team_create_ctx(ROCSHMEM_TEAM_INVALID, 0, &ctx) != 0);
  EXPECT(ctx == ROCSHMEM_CTX_INVALID);
  rocshmem_wg_ctx_destroy(&ctx);
  if (team == ROCSHMEM_TEAM_INVALID) return;
  rocshmem_wg_team_create_ctx(team, 0, &ctx);
  const bool first = rocshmem_my_pe() == 0;
  EXPECT(rocshmem_ctx_my_pe(ctx) == (first ? 0 : 1) && rocshmem_ctx_n_pes(ctx) == 2);
  EXPECT(rocshmem_team_translate_pe(team, 1, ROCSHMEM_TEAM_WORLD) == 2);
  EXPECT(rocshmem_ctx_int_g(ctx, source, 1) == 12);

  GIVES(first ? 12 : 0, 0, rocshmem_ctx_int_wg_broadcast(ARGUMENTS, 1));
  GIVES(12, 0, rocshmem_ctx_int_broadcast_wg(ARGUMENTS, 1));
  GIVES(6, 12, rocshmem_ctx_int_wg_fcollect(ARGUMENTS));
  GIVES(6, 12, rocshmem_ctx_int_fcollect_wg(ARGUMENTS));
  GIVES(first ? 6 : 1, first ? 12 : 2, rocshmem_ctx_int_wg_alltoall(ARGUMENTS));
  GIVES(first ? 6 : 1, first ? 12 : 2, rocshmem_ctx_int_alltoall_wg(ARGUMENTS));
  GIVES(first ? 6 : 1, first ? 12 : 2, rocshmem_int_alltoall_wg(team, dest, source, 1));
  const size_t ones[] = {1, 1};
  const size_t forwards[] = {0, 1};
  const size_t backwards[] = {1, 0};
  GIVES(first ? 12 : 2, first ? 6 : 1,
        rocshmem_int_alltoallv_wg(team, dest, ones, backwards, source, ones, forwards));
  GIVES(18, 0, EXPECT(rocshmem_ctx_int_sum_wg_reduce(ARGUMENTS) == ROCSHMEM_SUCCESS));
  GIVES(18, 0, rocshmem_ctx_int_sum_reduce_wg(ARGUMENTS));
  GIVES(first ? 18 : 3, 0, rocshmem_ctx_int_sum_reduce_scatter_wg(ARGUMENTS));
  GIVES(12, 0, rocshmem_int_broadcast_wg(team, dest, source, 1, 1));
  GIVES(12, 0, rocshmem_ctx_broadcastmem_wg(ctx, team, dest, source, 4, 1));
  GIVES(6, 12, rocshmem_ctx_fcollectmem_wg(ctx, team, dest, source, 4));
  GIVES(first ? 6 : 1, first ? 12 : 2, rocshmem_alltoallmem_wg(team, dest, source, 4));

#define BY_WAVE(call) \
  if (threadIdx.x < static_cast<unsigned>(warpSize)) EXPECT(call == ROCSHMEM_SUCCESS)
  GIVES(12, 0, BY_WAVE(rocshmem_ctx_int_broadcast_wave(ARGUMENTS, 1)));
  GIVES(6, 0, BY_WAVE(rocshmem_broadcastmem_wave(team, dest, source, 4, 0)));
  GIVES(6, 12, BY_WAVE(rocshmem_ctx_int_fcollect_wave(ARGUMENTS)));
  GIVES(first ? 6 : 1, first ? 12 : 2, BY_WAVE(rocshmem_int_alltoall_wave(team, dest, source, 1)));
  GIVES(18, 0, BY_WAVE(rocshmem_ctx_int_sum_reduce_wave(ARGUMENTS)));
  GIVES(first ? 18 : 3, 0, BY_WAVE(rocshmem_ctx_int_sum_reduce_scatter_wave(ARGUMENTS)));

  // The tile is the second element of each array.
  const Vector to{dest};
  const Vector from{source};
  const Index one{1};
  const Index two{2};
  GIVES(6, 12, rocshmem_tile_allgather_wg(team, to, from, Index{0}, one, 0));
  GIVES(0, first ? 2 : 0,
        BY_WAVE(rocshmem_ctx_tile_broadcast_wave(ctx, team, to, from, one, two, 1, 0)));
  GIVES(0, first ? 3 : 0, rocshmem_ctx_tile_sum_reduce_wg(ctx, team, to, from, one, two, 0, 0));
  GIVES(0, first ? 0 : 1, rocshmem_tile_min_reduce_wg(team, to, from, one, two, 1, 0));
  GIVES(0, first ? 2 : 0, BY_WAVE(rocshmem_tile_max_reduce_wave(team, to, from, one, two, 0, 0)));
  EXPECT(rocshmem_tile_collective_wait(team, 0) == ROCSHMEM_SUCCESS);
  GIVES(0, 2, rocshmem_ctx_tile_get_wg(ctx, to, from, one, two, 1, 0));
  GIVES(0, first ? 1 : 2,
        if (threadIdx.x == 0) rocshmem_tile_put(to, from, one, two, rocshmem_my_pe(), 0));
  rocshmem_wg_ctx_destroy(&ctx);
}

TEST_CASE_FIXTURE(Pair, "a kernel's collectives have both spellings, and broadcast two meanings") {
  hipLaunchKernelGGL(collect, 1, 96, 0, nullptr, failed_line, team, dest, source);
  check();
}

TEST_CASE_FIXTURE(Pair, "the host's collectives take teams and active sets, and each operator") {
  auto* sync = make<long>(ROCSHMEM_BCAST_SYNC_SIZE);
  CHECK(rocshmem_team_my_pe(team) == std::array{0, -1, 1}.at(me));
  CHECK(rocshmem_team_n_pes(team) == (me == 1 ? -1 : 2));
  CHECK(rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED) == 1);
  if (me != 1) {
    const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
    GIVES(18, 0, rocshmem_ctx_int_sum_reduce(ARGUMENTS));
    GIVES(72, 0, rocshmem_ctx_int_prod_reduce(ARGUMENTS));
    GIVES(6, 0, rocshmem_ctx_int_min_reduce(ARGUMENTS));
    GIVES(12, 0, rocshmem_ctx_int_max_reduce(ARGUMENTS));
    GIVES(4, 0, rocshmem_ctx_int_and_reduce(ARGUMENTS));
    GIVES(14, 0, rocshmem_ctx_int_or_reduce(ARGUMENTS));
    GIVES(10, 0, rocshmem_ctx_int_xor_reduce(ARGUMENTS));
    GIVES(me == 0 ? 18 : 3, 0, rocshmem_ctx_int_sum_reduce_scatter(ARGUMENTS));
    GIVES(me == 0 ? 12 : 0, 0, rocshmem_ctx_int_broadcast(ARGUMENTS, 1));
    GIVES(me == 0 ? 12 : 0, 0, rocshmem_ctx_int_broadcast(ctx, dest, source, 1, 1, 0, 1, 2, sync));
  }
  rocshmem_team_sync(team);
  rocshmem_team_destroy(team);
  check();

  rocshmem_team_t row = nullptr;
  rocshmem_team_t column = nullptr;
  REQUIRE(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column) ==
          0);
  CHECK(rocshmem_team_n_pes(row) == std::array{2, 2, 1}.at(me));
  CHECK(rocshmem_team_n_pes(column) == std::array{2, 1, 2}.at(me));
  CHECK(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 2, 3, nullptr, 0, &row) != 0);
  CHECK(row == ROCSHMEM_TEAM_INVALID);
}

TEST_CASE_FIXTURE(Session, "a buffer is symmetric from its registration until it is unregistered") {
  // Each PE takes another part of the array, which is not where the same variable is on the others.
  alignas(4096) static int pages[pes][1024];
  auto* words = static_cast<int*>(rocshmem_buffer_register_symmetric(pages[me], sizeof pages[me]));
  REQUIRE(words == pages[me]);
  rocshmem_int_p(words + 1, me + 1, next);
  CHECK(rocshmem_buffer_unregister_symmetric(words) == ROCSHMEM_SUCCESS);
  CHECK(words[1] == previous + 1);
  CHECK(rocshmem_buffer_unregister_symmetric(words) == ROCSHMEM_ERROR);
  CHECK(rocshmem_buffer_register_symmetric(words, 4 + me) == nullptr);
}

/// The previous PE signals before each meeting, so after it the signal must be there.
__global__ void meet(int* failed_line, uint64_t* arrivals) {
  const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
  rocshmem_team_t world = ROCSHMEM_TEAM_WORLD;
  const int next = (rocshmem_my_pe() + 1) % pes;
  uint64_t round = 0;
#define MEETS(callers, call)                              \
  if (threadIdx.x == 0) {                                 \
    rocshmem_signal_add(arrivals, 1, next);               \
    rocshmem_quiet();                                     \
  }                                                       \
  __syncthreads();                                        \
  if (threadIdx.x < static_cast<unsigned>(callers)) call; \
  __syncthreads();                                        \
  EXPECT(rocshmem_signal_fetch_wg(arrivals) >= ++round)
  MEETS(1, rocshmem_barrier());
  MEETS(1, rocshmem_sync_all());
  MEETS(1, rocshmem_ctx_sync(ctx, world));
  MEETS(1, rocshmem_ctx_barrier(ctx, world));
  MEETS(warpSize, rocshmem_barrier_wave());
  MEETS(warpSize, rocshmem_barrier_all_wave());
  MEETS(warpSize, rocshmem_sync_all_wave());
  MEETS(warpSize, rocshmem_ctx_sync_wave(ctx, world));
  MEETS(warpSize, rocshmem_ctx_barrier_wave(ctx, world));
  MEETS(blockDim.x, rocshmem_barrier_wg());
  MEETS(blockDim.x, rocshmem_sync_all_wg());
  MEETS(blockDim.x, rocshmem_wg_barrier_all());
  MEETS(blockDim.x, rocshmem_ctx_wg_sync_all(ctx));
  MEETS(blockDim.x, rocshmem_wg_team_sync(world));
  MEETS(blockDim.x, rocshmem_ctx_sync_wg(ctx, world));
  MEETS(blockDim.x, rocshmem_ctx_barrier_wg(ctx, world));
}

TEST_CASE_FIXTURE(Session, "each spelling of sync and barrier waits for the other PEs") {
  hipLaunchKernelGGL(meet, 1, 128, 0, nullptr, failed_line, make<uint64_t>());
  check();
}

struct Relay {
  uint64_t go;
  uint64_t arrived;
  int sent[pes];
  int received[pes];
  int copy[pes];
  int fetched[pes];
  int exchanged[pes];
  int total;
  int roots;
};

__global__ void fill(Relay* relay) {
  for (int i = 0; i < pes; ++i) relay->sent[i] = 10 * rocshmem_my_pe() + i + 1;
}

TEST_CASE_FIXTURE(Session, "stream calls return at once and run in the stream's order") {
  auto* r = make<Relay>();
  constexpr size_t bytes = sizeof r->sent;
  hipStream_t stream = nullptr;
  REQUIRE(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess);
  rocshmem_signal_wait_until_on_stream(&r->go, ROCSHMEM_CMP_EQ, 1, stream);
  hipLaunchKernelGGL(fill, 1, 1, 0, stream, r);
  rocshmem_putmem_signal_on_stream(r->received, r->sent, bytes, &r->arrived, 4, ROCSHMEM_SIGNAL_SET,
                                   next, stream);
  rocshmem_signal_wait_until_on_stream(&r->arrived, ROCSHMEM_CMP_GE, 4, stream);
  rocshmem_putmem_on_stream(r->copy, r->received, bytes, next, stream);
  rocshmem_quiet_on_stream(stream);
  rocshmem_sync_all_on_stream(stream);
  rocshmem_signal_add_on_stream(&r->arrived, 4, next, stream);
  rocshmem_signal_set_on_stream(&r->go, 7, next, stream);
  rocshmem_getmem_on_stream(r->fetched, r->copy, bytes, next, stream);
  rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, r->exchanged, r->sent, sizeof(int), stream);
  rocshmem_ctx_int_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, &r->total,
                                        r->exchanged + 1, 1, stream);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, &r->roots, r->sent, sizeof(int), 2, stream);
  rocshmem_barrier_on_stream(ROCSHMEM_TEAM_INVALID, stream);
  rocshmem_team_sync_on_stream(ROCSHMEM_TEAM_WORLD, stream);
  rocshmem_barrier_all_on_stream(stream);

  CHECK(r->sent[0] == 0);
  rocshmem_uint64_p(&r->go, 1, me);
  REQUIRE(hipStreamSynchronize(stream) == hipSuccess);
  REQUIRE(hipStreamDestroy(stream) == hipSuccess);
  for (int i = 0; i < pes; ++i) {
    CHECK(r->copy[i] == 10 * next + i + 1);
    CHECK(r->fetched[i] == 10 * previous + i + 1);
    CHECK(r->exchanged[i] == 10 * i + me + 1);
  }
  CHECK(r->arrived == 8);
  CHECK(r->go == 7);
  CHECK(r->total == 11 + 12 + 13);
  CHECK(r->roots == 21);
}

__global__ void next_round(Relay* relay) { relay->sent[0] += rocshmem_my_pe() + 1; }

TEST_CASE_FIXTURE(Session, "stream calls are captured in a graph that is launched many times") {
  constexpr int launches = 20;
  auto* r = make<Relay>();
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  REQUIRE(hipStreamCreate(&stream) == hipSuccess);
  REQUIRE(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal) == hipSuccess);
  hipLaunchKernelGGL(next_round, 1, 1, 0, stream, r);
  rocshmem_putmem_signal_on_stream(r->received, r->sent, sizeof(int), &r->arrived, 1,
                                   ROCSHMEM_SIGNAL_ADD, next, stream);
  rocshmem_barrier_all_on_stream(stream);
  rocshmem_ctx_int_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, &r->total,
                                        r->received, 1, stream);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, &r->roots, r->sent, sizeof(int), 2, stream);
  rocshmem_sync_all_on_stream(stream);
  REQUIRE(hipStreamEndCapture(stream, &graph) == hipSuccess);
  REQUIRE(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0) == hipSuccess);
  for (int i = 0; i < launches; ++i) CHECK(hipGraphLaunch(executable, stream) == hipSuccess);
  check();
  CHECK(r->arrived == launches);
  CHECK(r->received[0] == launches * (previous + 1));
  CHECK(r->total == launches * (1 + 2 + 3));
  CHECK(r->roots == launches * 3);
  CHECK(hipGraphExecDestroy(executable) == hipSuccess);
  CHECK(hipGraphDestroy(graph) == hipSuccess);
  CHECK(hipStreamDestroy(stream) == hipSuccess);
}

}  // namespace
}  // namespace belfry::test::collectives_test
