// An MPI program for mpi_test.cpp and tests/mpi/. Its argument says how it starts rocSHMEM.
#include <string_view>

#include "tests/rocshmem/ring.hpp"

using namespace rocshmem;

namespace {

/// Even and odd ranks each run a job, first on their communicator and then on a unique ID.
/// With `clash`, the odd ones race.
void run_halves(int world_rank, bool clash) {
  MPI_Init(nullptr, nullptr);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
  rocshmem_init_attr_t attr{};
  attr.mpi_comm = &half;
  rocshmem_init_attr(ROCSHMEM_INIT_WITH_MPI_COMM, &attr);
  belfry::test::pass_round(world_rank);
  rocshmem_finalize();

  rocshmem_uniqueid_t id{};
  if (world_rank < 2) rocshmem_get_uniqueid(&id);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, half);
  rocshmem_set_attr_uniqueid_args(world_rank / 2, 2, &id, &attr);
  rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr);
  belfry::test::pass_round(10 + world_rank);
  auto* word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  if (clash && world_rank % 2 == 1) rocshmem_int_p(word, world_rank, 1);
  rocshmem_finalize();
  MPI_Finalize();
}

/// Whether MPI reads and overwrites what the NIC has put in the heap.
bool reduces_puts() {
  auto* words = static_cast<int*>(rocshmem_malloc(2 * sizeof(int)));
  const int pes = rocshmem_n_pes();
  int right = 0;
  constexpr int rounds = 8;
  for (int round = 1; round <= rounds; ++round) {
    for (int* word : {words, words + 1}) rocshmem_int_p(word, round, (rocshmem_my_pe() + 1) % pes);
    rocshmem_quiet();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(words, words + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    int sum = 0;
    if (hipMemcpy(&sum, words + 1, sizeof sum, hipMemcpyDefault) != hipSuccess) return false;
    right += sum == round * pes ? 1 : 0;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return right == rounds;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view action = argc > 1 ? argv[1] : "";
  const int early_rank = rocshmem_my_pe();
  if (action == "halves" || action == "clash") {
    run_halves(early_rank, action == "clash");
    return 0;
  }
  action == "null" ? rocshmem_init(MPI_COMM_NULL) : rocshmem_init();
  MPI_Barrier(MPI_COMM_WORLD);
  if (action == "exit" && early_rank == 1) rocshmem_global_exit(7);
  if (action == "return" && early_rank == 1) return 3;
  if (action == "reduce" && !reduces_puts()) return 4;
  belfry::test::pass_round(early_rank);
  rocshmem_finalize();
  MPI_Barrier(MPI_COMM_WORLD);
}
