// What collectives, barriers and teams do, in each of their forms.
#include <algorithm>
#include <functional>

#include "tests/nvshmem/support.hpp"

namespace belfry::test::collectives_test {
namespace {

constexpr std::size_t width = 6;
using Row = unsigned[width];

struct Arrays {
  Row* rows;
  unsigned* source;
  nvshmem_team_t team;
};

#define COLLECTIVES(CALL)                                       \
  CALL(uint_broadcast, a.team, a.rows[0], a.source, 2, 1)       \
  CALL(broadcastmem, a.team, a.rows[1], a.source, 8, 1)         \
  CALL(uint_fcollect, a.team, a.rows[2], a.source, 2)           \
  CALL(fcollectmem, a.team, a.rows[3], a.source, 8)             \
  CALL(uint_alltoall, a.team, a.rows[4], a.source, 2)           \
  CALL(alltoallmem, a.team, a.rows[5], a.source, 8)             \
  CALL(uint_sum_reduce, a.team, a.rows[6], a.source, 5)         \
  CALL(uint_prod_reduce, a.team, a.rows[7], a.source, 5)        \
  CALL(uint_min_reduce, a.team, a.rows[8], a.source, 5)         \
  CALL(uint_max_reduce, a.team, a.rows[9], a.source, 5)         \
  CALL(uint_and_reduce, a.team, a.rows[10], a.source, 5)        \
  CALL(uint_or_reduce, a.team, a.rows[11], a.source, 5)         \
  CALL(uint_xor_reduce, a.team, a.rows[12], a.source, 5)        \
  CALL(uint_sum_reducescatter, a.team, a.rows[13], a.source, 2) \
  CALL(team_sync, a.team)                                       \
  CALL(barrier, a.team)

constexpr std::size_t collectives = 14;

std::vector<unsigned> source_of(int pe) {
  std::vector<unsigned> values(width);
  for (unsigned i = 0; i < width; ++i) values[i] = (pe * 37U + i * 11U) % 29U + 3U;
  return values;
}

/// `members` are by rank.
std::vector<unsigned> rows_of(const std::vector<int>& members, std::size_t rank) {
  std::vector<unsigned> rows(collectives * width);
  const auto at = [&](std::size_t row, std::size_t i) -> unsigned& {
    return rows.at(row * width + i);
  };
  const auto fold = [&](std::size_t i, const auto& op) {
    unsigned total = source_of(members[0])[i];
    for (std::size_t r = 1; r < members.size(); ++r) total = op(total, source_of(members[r])[i]);
    return total;
  };
  for (std::size_t i = 0; i < 2; ++i) {
    at(0, i) = at(1, i) = source_of(members[1])[i];
    at(13, i) = fold(2 * rank + i, std::plus{});
    for (std::size_t r = 0; r < members.size(); ++r) {
      at(2, 2 * r + i) = at(3, 2 * r + i) = source_of(members[r])[i];
      at(4, 2 * r + i) = at(5, 2 * r + i) = source_of(members[r])[2 * rank + i];
    }
  }
  for (std::size_t i = 0; i < 5; ++i) {
    at(6, i) = fold(i, std::plus{});
    at(7, i) = fold(i, std::multiplies{});
    at(8, i) = fold(i, [](unsigned x, unsigned y) { return std::min(x, y); });
    at(9, i) = fold(i, [](unsigned x, unsigned y) { return std::max(x, y); });
    at(10, i) = fold(i, std::bit_and{});
    at(11, i) = fold(i, std::bit_or{});
    at(12, i) = fold(i, std::bit_xor{});
  }
  return rows;
}

__global__ void collect_in_kernel(Form form, Arrays a) { IN_KERNEL(COLLECTIVES) }

void collect(Form form, const Arrays& a, hipStream_t stream) {
  if (form == Form::host) {
    COLLECTIVES(BY_THREAD)
  } else if (form == Form::stream) {
    COLLECTIVES(BY_STREAM)
  } else {
    collect_in_kernel<<<1, block_threads, 0, stream>>>(form, a);
  }
}

TEST_CASE("every form of collective gives each member its result, on the world and on a team") {
  const Session job;
  unsigned* source = Session::make(source_of(job.me));
  nvshmem_team_t ends = NVSHMEM_TEAM_INVALID;
  REQUIRE(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 2, 2, nullptr, 0, &ends) == 0);
  for (const Form form : every_form) {
    CAPTURE(static_cast<int>(form));
    auto* all = Session::make<unsigned>(collectives * width);
    auto* some = Session::make<unsigned>(collectives * width);
    collect(form, {reinterpret_cast<Row*>(all), source, NVSHMEM_TEAM_WORLD}, job.stream);
    if (job.me != 1) collect(form, {reinterpret_cast<Row*>(some), source, ends}, job.stream);
    job.check();
    CHECK(Session::read(all, collectives * width) == rows_of({0, 1, 2}, job.me));
    if (job.me != 1) CHECK(Session::read(some, collectives * width) == rows_of({0, 2}, job.me / 2));
  }
}

TEST_CASE("reductions of reals on a stream each use their own operator") {
  const Session job;
  float* values = Session::make(std::vector{2.0F + static_cast<float>(job.me), 0.F, 0.F, 0.F, 0.F});
  nvshmemx_float_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, values + 1, values, 1, job.stream);
  nvshmemx_float_prod_reduce_on_stream(NVSHMEM_TEAM_WORLD, values + 2, values, 1, job.stream);
  nvshmemx_float_min_reduce_on_stream(NVSHMEM_TEAM_WORLD, values + 3, values, 1, job.stream);
  nvshmemx_float_max_reduce_on_stream(NVSHMEM_TEAM_WORLD, values + 4, values, 1, job.stream);
  job.check();
  CHECK(Session::read(values + 1, 4) == std::vector{9.F, 24.F, 2.F, 4.F});
}

__global__ void find_greatest(double2* best, const double2* pairs) {
  nvshmemx_double2_maxloc_reduce_block(NVSHMEM_TEAM_WORLD, best, pairs, 2);
}

__global__ void add_halves(int* failed_line, hal::Half* halves) {
  halves[0] = hal::Half(0.5F + static_cast<float>(nvshmem_my_pe()));
  EXPECT(nvshmem_half_sum_reduce(NVSHMEM_TEAM_WORLD, halves + 1, halves, 1) == 0);
  EXPECT(static_cast<float>(halves[1]) == 4.5F);
}

TEST_CASE("maxloc, a sum of halves and a strided alltoall give their results") {
  const Session job;
  const double me = job.me;
  double2* pairs = Session::make(std::vector{make_double2(job.me == 1 ? 8 : -me, 10 + me),
                                             make_double2(job.me == 0 ? 1 : 2, 20 - me)});
  auto* best = Session::make<double2>(2);
  auto* halves = Session::make<hal::Half>(2);
  find_greatest<<<1, block_threads>>>(best, pairs);
  add_halves<<<1, 1>>>(job.failed_line, halves);
  job.check();
  const std::vector<double2> found = Session::read(best, 2);
  CHECK(std::vector<double>{found[0].x, found[0].y, found[1].x, found[1].y} ==
        std::vector<double>{8, 11, 2, 18});

  const int base = 10 * job.me;
  int* source = Session::make(std::vector{base, -1, -1, base + 1, -1, -1, base + 2});
  int* dest = Session::make<int>(5);
  CHECK(nvshmem_int_alltoalls(NVSHMEM_TEAM_WORLD, dest, source, 2, 3, 1) == 0);
  CHECK(Session::read(dest, 5) == std::vector{job.me, 0, 10 + job.me, 0, 20 + job.me});
}

__global__ void put_rank(int* word, int pe) { nvshmem_int_p(word, 1 + nvshmem_my_pe(), pe); }
__global__ void expect_word(int* failed_line, const int* word, int value) {
  EXPECT(*word == value);
}

__global__ void meet_all(Form form, bool completes) {
  if (!takes_part(form)) return;
  if (!completes) nvshmem_quiet();
  if (form == Form::thread) completes ? nvshmem_barrier_all() : nvshmem_sync_all();
  if (form == Form::warp) completes ? nvshmemx_barrier_all_warp() : nvshmemx_sync_all_warp();
  if (form == Form::block) completes ? nvshmemx_barrier_all_block() : nvshmemx_sync_all_block();
}

TEST_CASE("a put has arrived after any barrier of all PEs, or after a quiet and a sync") {
  const Session job;
  int* words = Session::make<int>(10);
  for (const Form form : every_form) {
    for (const bool completes : {true, false}) {
      int* word = words++;
      put_rank<<<1, 1, 0, job.stream>>>(word, job.next);
      if (form == Form::stream || form == Form::host) {
        if (!completes) nvshmemx_quiet_on_stream(job.stream);
      }
      if (form == Form::stream) {
        completes ? nvshmemx_barrier_all_on_stream(job.stream)
                  : nvshmemx_sync_all_on_stream(job.stream);
      } else if (form == Form::host) {
        REQUIRE(hipStreamSynchronize(job.stream) == hipSuccess);
        completes ? nvshmem_barrier_all() : nvshmem_sync_all();
      } else {
        meet_all<<<1, block_threads, 0, job.stream>>>(form, completes);
      }
      expect_word<<<1, 1, 0, job.stream>>>(job.failed_line, word, 1 + job.previous);
    }
  }
  job.check();
}

__global__ void ask_of_team(int* failed_line, nvshmem_team_t team, int rank, int size) {
  EXPECT(nvshmem_team_my_pe(team) == rank && nvshmem_team_n_pes(team) == size);
  EXPECT(nvshmem_team_translate_pe(team, rank, NVSHMEM_TEAM_WORLD) == nvshmem_my_pe());
  EXPECT(nvshmem_sync(team) == 0);
}

TEST_CASE("splits give ranks and keep their configuration, and a handle is not used twice") {
  const Session job;
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  config.num_contexts = 4;
  nvshmem_team_t row = NVSHMEM_TEAM_INVALID;
  nvshmem_team_t column = NVSHMEM_TEAM_INVALID;
  REQUIRE(nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 2, &config,
                                NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS, &row, &config, 0,
                                &column) == 0);
  ask_of_team<<<1, 1>>>(job.failed_line, row, job.me % 2, job.me < 2 ? 2 : 1);
  ask_of_team<<<1, 1>>>(job.failed_line, column, job.me / 2, job.me == 1 ? 1 : 2);
  job.check();
  nvshmem_team_get_config(column, &config);
  CHECK(config.num_contexts == 0);
  nvshmem_team_get_config(row, &config);
  CHECK(config.num_contexts == 4);
  nvshmem_team_destroy(row);

  nvshmem_team_t last = NVSHMEM_TEAM_WORLD;
  REQUIRE(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 2, 1, 1, nullptr, 0, &last) == 0);
  CHECK(last != row);
  CHECK((last == NVSHMEM_TEAM_INVALID) == (job.me != 2));
  CHECK(nvshmem_team_my_pe(last) == (job.me == 2 ? 0 : -1));
  CHECK(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 2, 1, 2, nullptr, 0, &last) != 0);
  CHECK(last == NVSHMEM_TEAM_INVALID);
}

TEST_CASE("on the simulated NIC a node's team is the shared team, and a third crosses the nodes") {
  const Session job;
  const int length = nvshmem_team_n_pes(NVSHMEM_TEAM_SHARED);
  int* first_length = Session::make(std::vector{length});
  const int per_node = nvshmem_int_g(first_length, 0);
  const int local = job.me % per_node;
  const int on_node = std::min(per_node, pes - (job.me - local));
  ask_of_team<<<1, 1>>>(job.failed_line, NVSHMEM_TEAM_SHARED, local, on_node);
  ask_of_team<<<1, 1>>>(job.failed_line, NVSHMEMX_TEAM_NODE, local, on_node);
  ask_of_team<<<1, 1>>>(job.failed_line, NVSHMEMX_TEAM_SAME_MYPE_NODE, job.me / per_node,
                        (pes - local + per_node - 1) / per_node);
  job.check();
}

}  // namespace
}  // namespace belfry::test::collectives_test
