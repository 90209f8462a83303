// A PE for jobs_test.cpp. Its first argument says how it starts, and its second what it then does.
#include <nvshmem.h>
#include <nvshmemx.h>
#include <shmem.h>

#include <cstdio>
#include <string>

#ifdef WITH_MPI
#include <mpi.h>
#endif

namespace {

/// Plays a real GPU's runtime, on which the program has yet to choose a GPU.
const belfry::hal::GpuCalls& unchosen_gpu() {
  static const belfry::hal::GpuCalls table = [] {
    belfry::hal::GpuCalls calls = belfry::hal::gpu_calls();
    calls.is_chosen = [] { return false; };
    return calls;
  }();
  return table;
}

#ifdef WITH_MPI
// By the PMPI_ names, so that `belfry run` does not take every script for an MPI program.
void start_through_mpi(const std::string& way) {
  int rank = 0;
  int size = 0;
  PMPI_Init(nullptr, nullptr);
  std::atexit([] { PMPI_Finalize(); });
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
  if (way == "mpi-id") {
    nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
    if (rank == 0) nvshmemx_get_uniqueid(&id);
    PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    nvshmemx_set_attr_uniqueid_args(rank, size, &id, &attr);
    nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attr);
    return;
  }
  MPI_Comm group = MPI_COMM_WORLD;
  if (way == "mpi-halves") PMPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &group);
  nvshmemx_set_attr_mpi_comm_args(static_cast<void*>(&group), &attr);
  nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attr);
}
#endif

void start(const std::string& way) {
  nvshmemx_init_attr_t attr = NVSHMEMX_INIT_ATTR_INITIALIZER;
  if (way == "plain") nvshmem_init();
  if (way == "shmem") {
    shmem_init();
    nvshmemx_init_attr(NVSHMEMX_INIT_WITH_SHMEM, &attr);
    shmem_finalize();
  }
  if (way == "unchosen") {
    belfry::detail::register_unit({unchosen_gpu, belfry::hal::set_kernel_root});
    nvshmem_init();
    std::printf("%d/%d is %d/%d of its node", nvshmem_my_pe(), nvshmem_n_pes(),
                nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE), nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE));
    std::printf(" in status %d\n", nvshmemx_init_status());
  }
  if (way == "no-id") nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attr);
  if (way == "no-mpi") nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attr);
  if (way == "two-flags")
    nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID | NVSHMEMX_INIT_WITH_SHMEM, &attr);
#ifdef WITH_MPI
  if (way.starts_with("mpi")) start_through_mpi(way);
#endif
}

__global__ void put(int* word, int pe) {
  nvshmem_int_p(word, nvshmem_my_pe() + static_cast<int>(blockIdx.x), pe);
}
__global__ void leave(int status) { nvshmem_global_exit(status); }
__global__ void signal_by(std::uint64_t* word, int op) { nvshmemx_signal_op(word, 1, op, 0); }

void pass_round(bool with_barrier) {
  auto* word = static_cast<int*>(nvshmem_malloc(sizeof(int)));
  put<<<1, 1>>>(word, (nvshmem_my_pe() + 1) % nvshmem_n_pes());
  if (with_barrier) nvshmemx_barrier_all_on_stream(nullptr);
  int got = -1;
  static_cast<void>(hipMemcpy(&got, word, sizeof got, hipMemcpyDeviceToHost));
  std::printf("%d/%d got %d in status %d\n", nvshmem_my_pe(), nvshmem_n_pes(), got,
              nvshmemx_init_status());
}

void put_to_plain_memory(unsigned blocks, int pe) {
  int* word = nullptr;
  static_cast<void>(hipMalloc(&word, sizeof(int)));
  put<<<blocks, 1>>>(word, pe);
}

/// Gives 0 if the runtime calls the heap device memory.
int use_heap_from_host(bool stores) {
  auto* word = static_cast<std::uint64_t*>(nvshmem_calloc(1, sizeof(std::uint64_t)));
  const int me = nvshmem_my_pe();
  if (stores) *word = 1;
  nvshmem_uint64_p(word, 2, me);
  nvshmem_quiet();
  nvshmem_uint64_atomic_add(word, 1, me);
  nvshmem_uint64_wait_until(word, NVSHMEM_CMP_EQ, 3);
  if (nvshmem_signal_fetch(word) != 3 || nvshmem_uint64_g(word, me) != 3) return 3;
  hipPointerAttribute_t attributes{};
  static_cast<void>(hipPointerGetAttributes(&attributes, nvshmem_realloc(word, 4096)));
  return attributes.type == hipMemoryTypeDevice ? 0 : 4;
}

int act(const std::string& action) {
  if (action == "pass" || action == "pass-unordered") pass_round(action == "pass");
  if (action == "own") put_to_plain_memory(1, nvshmem_my_pe());
  if (action == "own-twice") put_to_plain_memory(2, nvshmem_my_pe());
  if (action == "plain-of-0") put_to_plain_memory(1, 0);
  if (action == "exit" && nvshmem_my_pe() == 1) nvshmem_global_exit(7);
  if (action == "exit-in-kernel" && nvshmem_my_pe() == 1) leave<<<1, 1>>>(9);
  if (action == "bad-signal")
    signal_by<<<1, 1>>>(static_cast<std::uint64_t*>(nvshmem_malloc(8)), 1);
  if (action == "host-calls" || action == "host-store")
    return use_heap_from_host(action == "host-store");
  if (action == "module") return nvshmemx_cumodule_init(nullptr);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  start(argv[1]);
  const int status = act(argv[2]);
  static_cast<void>(hipDeviceSynchronize());
  nvshmem_finalize();
  return status;
}
