// What puts, gets, signals, atomics and waits do, in each of their forms.
#include <array>
#include <cstdint>
#include <numeric>

#include "tests/nvshmem/support.hpp"

namespace belfry::test::point_to_point_test {
namespace {

constexpr std::size_t width = 16;
using Row = int[width];

/// Each call fills one row with the source of the PE `from`: a put's as the PE `to` sees it.
struct Transfers {
  Row* rows;
  int* source;
  std::uint64_t* signals;
  int to;
  int from;
};

#define EACH_TRANSFER(CALL)                                                                       \
  CALL(int_put, t.rows[0], t.source, 5, t.to)                                                     \
  CALL(int_put_nbi, t.rows[1], t.source, 5, t.to)                                                 \
  CALL(putmem, t.rows[2], t.source, 20, t.to)                                                     \
  CALL(putmem_nbi, t.rows[3], t.source, 20, t.to)                                                 \
  CALL(put8, t.rows[4], t.source, 20, t.to)                                                       \
  CALL(put16_nbi, t.rows[5], t.source, 10, t.to)                                                  \
  CALL(int_get, t.rows[6], t.source, 5, t.from)                                                   \
  CALL(int_get_nbi, t.rows[7], t.source, 5, t.from)                                               \
  CALL(getmem, t.rows[8], t.source, 20, t.from)                                                   \
  CALL(get32_nbi, t.rows[9], t.source, 5, t.from)                                                 \
  CALL(int_put_signal, t.rows[10], t.source, 5, t.signals, 1, NVSHMEM_SIGNAL_ADD, t.to)           \
  CALL(putmem_signal_nbi, t.rows[11], t.source, 20, t.signals, 16, NVSHMEM_SIGNAL_ADD, t.to)      \
  CALL(put64_signal, t.rows[12], t.source, 4, t.signals + 1, 7, NVSHMEM_SIGNAL_SET, t.to)         \
  CALL(put128, t.rows[13], t.source, 2, t.to)                                                     \
  CALL(double_get, reinterpret_cast<double*>(t.rows[14]), reinterpret_cast<double*>(t.source), 4, \
       t.from)                                                                                    \
  CALL(int_iput, t.rows[15], t.source, 2, 3, 4, t.to)                                             \
  CALL(iget32, t.rows[16], t.source, 3, 2, 4, t.from)

constexpr std::size_t transfers = 17;

std::vector<int> source_of(int pe) {
  std::vector<int> values(width);
  std::iota(values.begin(), values.end(), 100 * (pe + 1));
  return values;
}

std::vector<int> rows_from(int pe) {
  const std::vector<int> source = source_of(pe);
  std::vector<int> rows(transfers * width);
  const auto fill = [&](std::size_t row, std::size_t count, std::size_t dst, std::size_t sst) {
    for (std::size_t i = 0; i < count; ++i) rows.at(row * width + i * dst) = source.at(i * sst);
  };
  for (std::size_t row = 0; row < 15; ++row) fill(row, row < 12 ? 5 : 8, 1, 1);
  fill(15, 4, 2, 3);
  fill(16, 4, 3, 2);
  return rows;
}

__global__ void transfer_in_kernel(Form form, Transfers t) {
  IN_KERNEL(EACH_TRANSFER)
  nvshmem_quiet();
}

void transfer(Form form, const Transfers& t, hipStream_t stream) {
  if (form == Form::host) {
    EACH_TRANSFER(BY_THREAD)
    nvshmem_quiet();
  } else if (form == Form::stream) {
    EACH_TRANSFER(BY_STREAM)
    nvshmemx_quiet_on_stream(stream);
  } else {
    transfer_in_kernel<<<1, block_threads, 0, stream>>>(form, t);
  }
}

TEST_CASE("every form of transfer moves just its elements, and signals once") {
  const Session job;
  int* source = Session::make(source_of(job.me));
  for (const Form form : every_form) {
    CAPTURE(static_cast<int>(form));
    int* rows = Session::make<int>(transfers * width);
    auto* signals = Session::make(std::vector<std::uint64_t>{100, 100});
    transfer(form, {reinterpret_cast<Row*>(rows), source, signals, job.next, job.previous},
             job.stream);
    job.check();
    CHECK(Session::read(rows, transfers * width) == rows_from(job.previous));
    CHECK(Session::read(signals, 2) == std::vector<std::uint64_t>{117, 7});
  }
}

__global__ void move_values(int* failed_line, int* word, double* number, int to, int expected) {
  nvshmem_int_p(word, 40 + nvshmem_my_pe(), to);
  nvshmem_double_p(number, 0.5, to);
  nvshmem_barrier_all();
  EXPECT(*word == expected && *number == 0.5);
  EXPECT(nvshmem_int_g(word, to) == 40 + nvshmem_my_pe());
}

TEST_CASE("a transfer with the caller's own PE may name memory that is not symmetric") {
  const Session job;
  constexpr std::size_t count = (transfers + 1) * width;
  int* plain = nullptr;
  REQUIRE(hipMalloc(&plain, count * sizeof(int)) == hipSuccess);
  int* source = plain + transfers * width;
  REQUIRE(hipMemcpy(source, source_of(job.me).data(), sizeof(Row), hipMemcpyDefault) == hipSuccess);
  for (const Form form : every_form) {
    CAPTURE(static_cast<int>(form));
    REQUIRE(hipMemset(plain, 0, transfers * sizeof(Row)) == hipSuccess);
    auto* signals = Session::make(std::vector<std::uint64_t>{100, 100});
    transfer(form, {reinterpret_cast<Row*>(plain), source, signals, job.me, job.me}, job.stream);
    job.check();
    CHECK(Session::read(plain, transfers * width) == rows_from(job.me));
    CHECK(Session::read(signals, 2) == std::vector<std::uint64_t>{117, 7});
  }
  move_values<<<1, 1>>>(job.failed_line, plain, reinterpret_cast<double*>(plain + 2), job.me,
                        40 + job.me);
  job.check();
  nvshmem_int_p(plain, 9, job.me);
  CHECK(nvshmem_int_g(plain, job.me) == 9);
  CHECK(hipFree(plain) == hipSuccess);
}

__global__ void move_short_floats(int* failed_line, hal::Half* half, hal::Bfloat16* bfloat,
                                  int to) {
  nvshmem_half_p(half, hal::Half(1.5F), to);
  nvshmem_bfloat16_p(bfloat, hal::Bfloat16(2.5F), to);
  nvshmem_quiet();
  EXPECT(static_cast<float>(nvshmem_half_g(half, to)) == 1.5F);
  EXPECT(static_cast<float>(nvshmem_bfloat16_g(bfloat, to)) == 2.5F);
}

TEST_CASE("single values move from kernels, streams and the host") {
  const Session job;
  int* words = Session::make<int>(3);
  auto* number = Session::make<double>();
  auto* half = Session::make<hal::Half>();
  auto* bfloat = Session::make<hal::Bfloat16>();
  move_values<<<1, 1>>>(job.failed_line, words, number, job.next, 40 + job.previous);
  move_short_floats<<<1, 1>>>(job.failed_line, half, bfloat, job.next);
  nvshmemx_int_p_on_stream(words + 1, 50 + job.me, job.next, job.stream);
  nvshmemx_quiet_on_stream(job.stream);
  CHECK(nvshmemx_int_g_on_stream(words + 1, job.next, job.stream) == 50 + job.me);
  nvshmem_int_p(words + 2, 60 + job.me, job.next);
  job.check();
  CHECK(nvshmem_int_g(words + 2, job.me) == 60 + job.previous);
}

/// The caller is the only one to touch these words of `pe`.
BELFRY_HD void use_atomics(int* failed_line, std::uint64_t* word, float* number, int pe) {
  nvshmem_uint64_atomic_set(word, 10, pe);
  nvshmem_fence();
  nvshmem_uint64_atomic_add(word, 5, pe);
  nvshmem_uint64_atomic_inc(word, pe);
  nvshmem_quiet();
  EXPECT(nvshmem_uint64_atomic_fetch_inc(word, pe) == 16);
  EXPECT(nvshmem_uint64_atomic_fetch_add(word, 3, pe) == 17);
  EXPECT(nvshmem_uint64_atomic_compare_swap(word, 19, 1, pe) == 20);
  EXPECT(nvshmem_uint64_atomic_compare_swap(word, 20, 2, pe) == 20);
  EXPECT(nvshmem_uint64_atomic_swap(word, 0b1100, pe) == 2);
  EXPECT(nvshmem_uint64_atomic_fetch_and(word, 0b1010, pe) == 0b1100);
  EXPECT(nvshmem_uint64_atomic_fetch_or(word, 0b1001, pe) == 0b1000);
  EXPECT(nvshmem_uint64_atomic_fetch_xor(word, 0b0101, pe) == 0b1001);
  nvshmem_uint64_atomic_and(word, 0b0110, pe);
  nvshmem_fence();
  nvshmem_uint64_atomic_or(word, 0b0101, pe);
  nvshmem_fence();
  nvshmem_uint64_atomic_xor(word, 0b1001, pe);
  nvshmem_float_atomic_set(number, 1.25F, pe);
  nvshmem_quiet();
  EXPECT(nvshmem_uint64_atomic_fetch(word, pe) == 0b1100);
  EXPECT(nvshmem_float_atomic_swap(number, 2.5F, pe) == 1.25F);
  EXPECT(nvshmem_float_atomic_fetch(number, pe) == 2.5F);
}

__global__ void use_atomics_in_kernel(int* failed_line, std::uint64_t* word, float* number,
                                      int pe) {
  use_atomics(failed_line, word, number, pe);
}

TEST_CASE("atomics give the old value and leave the new one, from kernels and the host") {
  const Session job;
  auto* word = Session::make<std::uint64_t>();
  auto* number = Session::make<float>();
  use_atomics_in_kernel<<<1, 1>>>(job.failed_line, word, number, job.next);
  job.check();
  use_atomics(job.failed_line, word, number, job.next);
  job.check();
}

/// `words` holds 1, 5, 9.
__global__ void compare(int* failed_line, int* words) {
  // The bits stand for the words that meet each comparison with 5.
  const int comparisons[]{NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT,
                          NVSHMEM_CMP_GE, NVSHMEM_CMP_LT, NVSHMEM_CMP_LE};
  const int meeting[]{0b010, 0b101, 0b100, 0b110, 0b001, 0b011};
  std::size_t found[3]{};
  for (int c = 0; c < 6; ++c) {
    int alone = 0;
    int together = 0;
    for (int i = 0; i < 3; ++i) alone |= nvshmem_int_test(words + i, comparisons[c], 5) << i;
    const std::size_t count = nvshmem_int_test_some(words, 3, found, nullptr, comparisons[c], 5);
    for (std::size_t i = 0; i < count; ++i) together |= 1 << found[i];
    EXPECT(alone == meeting[c] && together == meeting[c]);
  }

  const int without_first[]{1, 0, 0};
  int values[]{0, 5, 0};
  EXPECT(nvshmem_int_test_all(words, 3, nullptr, NVSHMEM_CMP_GE, 5) == 0);
  EXPECT(nvshmem_int_test_all(words, 3, without_first, NVSHMEM_CMP_GE, 5) == 1);
  EXPECT(nvshmem_int_test_any(words, 3, nullptr, NVSHMEM_CMP_GE, 9) == 2);
  EXPECT(nvshmem_int_test_any(words, 3, without_first, NVSHMEM_CMP_LE, 1) == SIZE_MAX);
  EXPECT(nvshmem_int_test_all_vector(words, 3, nullptr, NVSHMEM_CMP_GE, values) == 1);
  EXPECT(nvshmem_int_test_all_vector(words, 3, nullptr, NVSHMEM_CMP_GT, values) == 0);
  EXPECT(nvshmem_int_test_any_vector(words, 3, nullptr, NVSHMEM_CMP_LE, values) == 1);
  EXPECT(nvshmem_int_test_some_vector(words, 3, found, without_first, NVSHMEM_CMP_GT, values) ==
             1 &&
         found[0] == 2);
  EXPECT(nvshmem_int_wait_until_any(words, 3, nullptr, NVSHMEM_CMP_LE, 1) == 0);
  EXPECT(nvshmem_int_wait_until_any_vector(words, 3, nullptr, NVSHMEM_CMP_EQ, values) == 1);
  EXPECT(nvshmem_int_wait_until_some(words, 3, found, nullptr, NVSHMEM_CMP_GE, 5) == 2 &&
         found[0] == 1 && found[1] == 2);
  EXPECT(nvshmem_int_wait_until_some_vector(words, 3, found, nullptr, NVSHMEM_CMP_LE, values) ==
             1 &&
         found[0] == 1);
}

TEST_CASE("each comparison has NVSHMEM's number and meaning, in waits and tests on many words") {
  CHECK(std::array<int, 8>{NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT, NVSHMEM_CMP_LE,
                           NVSHMEM_CMP_LT, NVSHMEM_CMP_GE, NVSHMEM_SIGNAL_SET,
                           NVSHMEM_SIGNAL_ADD} == std::array{0, 1, 2, 3, 4, 5, 9, 10});
  const Session job;
  compare<<<1, 1>>>(job.failed_line, Session::make(std::vector{1, 5, 9}));
  job.check();
}

/// The PEs pass a token round a ring, and each wait is all that keeps its PE from going first.
struct Relay {
  std::uint64_t* token;   ///< On PE 0, counts the turns that have been taken.
  std::uint64_t* flags;   ///< Two for each lap.
  std::uint64_t* wanted;  ///< Two ones.
};
constexpr int laps = 4;

__global__ void take_turn(int* failed_line, Relay relay, int lap) {
  const auto turn = static_cast<std::uint64_t>(lap) * pes + nvshmem_my_pe();
  EXPECT(nvshmem_uint64_atomic_fetch_inc(relay.token, 0) == turn);
}

__global__ void await_turn(int* failed_line, Relay relay, int lap) {
  std::uint64_t* flags = relay.flags + 2L * lap;
  if (lap == 0) nvshmem_uint64_wait_until(flags, NVSHMEM_CMP_GE, 1);
  if (lap == 1) EXPECT(nvshmem_signal_wait_until(flags, NVSHMEM_CMP_NE, 0) == 1);
  if (lap == 2) nvshmem_uint64_wait_until_all(flags, 2, nullptr, NVSHMEM_CMP_GE, 1);
  if (lap == 3)
    nvshmem_uint64_wait_until_all_vector(flags, 2, nullptr, NVSHMEM_CMP_GE, relay.wanted);
  EXPECT(nvshmem_signal_fetch(flags) == 1);
}

void await_turn_on(hipStream_t stream, const Relay& relay, int lap) {
  std::uint64_t* flags = relay.flags + 2L * lap;
  if (lap == 0) nvshmemx_uint64_wait_until_on_stream(flags, NVSHMEM_CMP_GE, 1, stream);
  if (lap == 1) nvshmemx_signal_wait_until_on_stream(flags, NVSHMEM_CMP_NE, 0, stream);
  if (lap == 2)
    nvshmemx_uint64_wait_until_all_on_stream(flags, 2, nullptr, NVSHMEM_CMP_GE, 1, stream);
  if (lap == 3)
    nvshmemx_uint64_wait_until_all_vector_on_stream(flags, 2, nullptr, NVSHMEM_CMP_GE, relay.wanted,
                                                    stream);
}

__global__ void signal_in_kernel(std::uint64_t* flag, int pe) {
  nvshmemx_signal_op(flag, 1, NVSHMEM_SIGNAL_ADD, pe);
}

TEST_CASE("waits hold up a kernel or a stream until their signals come") {
  const Session job;
  for (const bool on_stream : {false, true}) {
    const Relay relay{Session::make<std::uint64_t>(), Session::make<std::uint64_t>(2 * laps + 2),
                      Session::make(std::vector<std::uint64_t>{1, 1})};
    for (int lap = 0; lap < laps; ++lap) {
      const bool waits = lap != 0 || job.me != 0;
      if (waits && on_stream) await_turn_on(job.stream, relay, lap);
      if (waits && !on_stream) await_turn<<<1, 1, 0, job.stream>>>(job.failed_line, relay, lap);
      take_turn<<<1, 1, 0, job.stream>>>(job.failed_line, relay, lap);
      std::uint64_t* flags = relay.flags + 2L * (job.next == 0 ? lap + 1 : lap);
      nvshmemx_signal_op_on_stream(flags, 1, NVSHMEM_SIGNAL_SET, job.next, job.stream);
      signal_in_kernel<<<1, 1, 0, job.stream>>>(flags + 1, job.next);
    }
    job.check();
    CHECK(nvshmem_uint64_g(relay.token, 0) == laps * pes);
  }
}

}  // namespace
}  // namespace belfry::test::point_to_point_test
