// Queries, the heap, registered buffers and the collective launch.
#include <array>
#include <cstdint>
#include <string>

#include "tests/nvshmem/support.hpp"

namespace belfry::test::runtime_test {
namespace {

TEST_CASE("the status follows init and finalize, which count their callers") {
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
  {
    const Session job;
    int provided = -1;
    CHECK(nvshmem_init_thread(NVSHMEM_THREAD_SERIALIZED, &provided) == 0);
    CHECK(provided == NVSHMEM_THREAD_MULTIPLE);
    nvshmem_finalize();
    nvshmem_barrier_all();
    CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_IS_INITIALIZED);
  }
  CHECK(nvshmemx_init_status() == NVSHMEM_STATUS_NOT_INITIALIZED);
}

TEST_CASE("the versions are those of NVSHMEM 3.4.5, and the name is Belfry's") {
  int major = 0;
  int minor = 0;
  int patch = 0;
  nvshmem_info_get_version(&major, &minor);
  CHECK(std::array{major, minor} == std::array{1, 3});
  nvshmemx_vendor_get_version_info(&major, &minor, &patch);
  CHECK(std::array{major, minor, patch} == std::array{3, 4, 5});
  CHECK(major * 10000 + minor * 100 + patch == NVSHMEM_VENDOR_VERSION);
  std::array<char, NVSHMEM_MAX_NAME_LEN> name{};
  nvshmem_info_get_name(name.data());
  CHECK(std::string(name.data()) == "Belfry, as NVSHMEM v3.4.5");
}

TEST_CASE("the heap is GPU memory, and its objects are aligned as NVSHMEM's are") {
  const Session job;
  const auto address = [](const void* object) { return reinterpret_cast<std::uintptr_t>(object); };
  void* first = nvshmem_malloc(1);
  CHECK(detail::default_context().state().side->heap.in_gpu);
  CHECK(address(nvshmem_malloc(1)) % 512 == 0);
  CHECK(address(nvshmem_calloc(1, 1)) % 512 == 0);
  CHECK(address(nvshmem_align(65536, 1)) % 65536 == 0);
  nvshmem_free(first);
  int* kept = Session::make(std::vector{7, 8});
  kept = static_cast<int*>(nvshmem_realloc(kept, 1 << 16));
  CHECK(Session::read(kept, 2) == std::vector{7, 8});
}

__global__ void store_through(int* failed_line, int* word, int pe, int* from_host) {
  EXPECT(nvshmem_ptr(word, pe) == from_host);
  if (from_host != nullptr) *from_host = 1 + nvshmem_my_pe();
}

TEST_CASE("ptr gives the host the address at which kernels reach a PE of their node") {
  const Session job;
  int* word = Session::make<int>();
  const auto is_near = [](int pe) {
    return nvshmem_team_translate_pe(NVSHMEM_TEAM_WORLD, pe, NVSHMEM_TEAM_SHARED) >= 0;
  };
  auto* theirs = static_cast<int*>(nvshmem_ptr(word, job.next));
  CHECK((theirs != nullptr) == is_near(job.next));
  CHECK(nvshmem_ptr(word, job.me) == word);
  CHECK(nvshmem_ptr(job.failed_line, job.me) == nullptr);
  CHECK(nvshmemx_mc_ptr(NVSHMEM_TEAM_WORLD, word) == nullptr);
  store_through<<<1, 1>>>(job.failed_line, word, job.next, theirs);
  job.check();
  CHECK(Session::read(word)[0] == (is_near(job.previous) ? 1 + job.previous : 0));
}

TEST_CASE("a registered buffer is a source, until it is unregistered") {
  const Session job;
  std::vector<int> mine(1000, 1 + job.me);
  int* inbox = Session::make<int>(mine.size());
  REQUIRE(nvshmemx_buffer_register(mine.data(), mine.size() * sizeof(int)) == 0);
  nvshmem_int_put_nbi(inbox, mine.data(), mine.size(), job.next);
  job.check();
  CHECK(Session::read(inbox, mine.size()) == std::vector(mine.size(), 1 + job.previous));
  CHECK(nvshmemx_buffer_unregister(mine.data()) == 0);
  REQUIRE(nvshmemx_buffer_register(mine.data(), sizeof(int)) == 0);
  nvshmemx_buffer_unregister_all();
  if (job.me == 0) CHECK(nvshmemx_buffer_unregister(mine.data()) == NVSHMEMX_ERROR_INVALID_VALUE);
}

TEST_CASE("a buffer of GPU memory is symmetric between the two collective calls") {
  const Session job;
  constexpr std::size_t page = 1 << 16;
  std::byte* memory = nullptr;
  REQUIRE(hipMalloc(&memory, 2 * page) == hipSuccess);
  std::byte* aligned = memory + (page - reinterpret_cast<std::uintptr_t>(memory) % page);
  auto* words = static_cast<int*>(nvshmemx_buffer_register_symmetric(aligned, page, 0));
  REQUIRE(words != nullptr);
  CHECK(nvshmem_ptr(words, job.me) == words);
  CHECK(nvshmem_ptr(words, job.next) == nullptr);
  nvshmemx_int_p_on_stream(words, 1 + job.me, job.next, job.stream);
  nvshmemx_barrier_all_on_stream(job.stream);
  nvshmemx_int_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, words + 1, words, 1, job.stream);
  job.check();
  CHECK(Session::read(words, 2) == std::vector{1 + job.previous, 6});
  CHECK(nvshmemx_buffer_unregister_symmetric(words, page) == 0);
  CHECK(hipFree(memory) == hipSuccess);
}

/// It ends only if all its blocks run at once.
__global__ void count_blocks(std::uint64_t* arrived) {
  if (threadIdx.x != 0) return;
  nvshmemx_signal_op(arrived, 1, NVSHMEM_SIGNAL_ADD, nvshmem_my_pe());
  nvshmem_signal_wait_until(arrived, NVSHMEM_CMP_EQ, gridDim.x);
}

TEST_CASE("a collective launch runs the grid that it is given, or else the largest that fits") {
  const Session job;
  const auto* kernel = reinterpret_cast<const void*>(count_blocks);
  auto* arrived = Session::make<std::uint64_t>(2);
  void* arguments[]{static_cast<void*>(&arrived)};
  int most = 0;
  REQUIRE(nvshmemx_collective_launch_query_gridsize(kernel, dim3(1024), arguments, 0, &most) == 0);
  REQUIRE(most >= 3);
  CHECK(nvshmemx_collective_launch(kernel, dim3(3), dim3(32), arguments, 0, job.stream) == 0);
  ++arrived;
  CHECK(nvshmemx_collective_launch(kernel, dim3(0, 0, 0), dim3(1024), arguments, 0, job.stream) ==
        0);
  if (job.me == 0) {
    CHECK(nvshmemx_collective_launch(kernel, dim3(1, 0, 1), dim3(32), arguments, 0, job.stream) ==
          NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
  }
  job.check();
  CHECK(Session::read(arrived - 1, 2) ==
        std::vector<std::uint64_t>{3, static_cast<std::uint64_t>(most)});
}

}  // namespace
}  // namespace belfry::test::runtime_test
