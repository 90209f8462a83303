// An OpenSHMEM program for any launcher. It passes a number round a ring, and prints how many PEs'
// memory it can load from. Then it does as its argument says:
//
//   kill, return, exit   the last PE is killed, returns unfinished, or ends the job with status 7
//   bad-pe               every PE puts to a PE that does not exist
//   mpi-inside           MPI starts after OpenSHMEM and ends before it, and not the other way round
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#ifdef WITH_MPI
#include <mpi.h>

static void start_mpi(void) { MPI_Init(NULL, NULL); }
static void finish_mpi(void) { MPI_Finalize(); }
static int mpi_agrees(int me, int pes) {
  int rank = 0;
  int sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return rank == me && sum == pes * (pes - 1) / 2;
}
#else
static void start_mpi(void) {}
static void finish_mpi(void) {}
#endif

int main(int argc, char** argv) {
  const char* what = argc > 1 ? argv[1] : "";
  const int mpi_inside = strcmp(what, "mpi-inside") == 0;
  if (!mpi_inside) start_mpi();
  shmem_init();
  if (mpi_inside) start_mpi();
  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  int* word = shmem_calloc(1, sizeof *word);
  shmem_int_p(word, me + 1, (me + 1) % pes);
  shmem_barrier_all();
  int right = *word == (me + pes - 1) % pes + 1;
#ifdef WITH_MPI
  right = mpi_agrees(me, pes) && right;
#endif
  int near = 0;
  for (int pe = 0; pe < pes; ++pe) near += shmem_ptr(word, pe) != NULL;
  printf("PE %d of %d: %s, %d on its node\n", me, pes, right ? "right" : "wrong", near);
  shmem_barrier_all();

  if (strcmp(what, "bad-pe") == 0) shmem_int_p(word, 0, pes);
  if (me == pes - 1) {
    if (strcmp(what, "kill") == 0) raise(SIGKILL);
    if (strcmp(what, "return") == 0) return 0;
    if (strcmp(what, "exit") == 0) shmem_global_exit(7);
  }
  shmem_barrier_all();
  if (mpi_inside) finish_mpi();
  shmem_finalize();
  if (!mpi_inside) finish_mpi();
  return right ? 0 : 1;
}
