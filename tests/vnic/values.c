// Checks the values that Open MPI's MPI and OpenSHMEM move between two processes.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)              \
  if (!(condition)) {                  \
    printf("wrong: %s\n", #condition); \
    exit(1);                           \
  }

enum { count = 25000 };

static void expect_values_of(int pe, const int* values, int length) {
  for (int i = 0; i < length; ++i) EXPECT(values[i] == pe * count + i)
}

int main(void) {
  shmem_init();
  const int me = shmem_my_pe();
  const int peer = 1 - me;
  int* mine = shmem_calloc(3 * count + 4, sizeof(int));
  int* theirs = mine + count;
  int* put = theirs + count;
  long* wide = (long*)(put + count);
  int* narrow = (int*)(wide + 1);
  for (int i = 0; i < count; ++i) mine[i] = me * count + i;

  // Inline, copied, gathered behind a header, and by rendezvous.
  for (int length = 8; length <= count; length *= 5) {
    MPI_Sendrecv(mine, length, MPI_INT, peer, 0, theirs, length, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect_values_of(peer, theirs, length);
    for (int i = 0; i < length; ++i) theirs[i] = -1;
  }
  int sum = 0;
  MPI_Allreduce(&mine[1], &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(sum == count + 2)

  shmem_int_get(theirs, mine, count, peer);
  expect_values_of(peer, theirs, count);
  shmem_int_put(put, mine, count, peer);
  EXPECT(shmem_long_atomic_fetch_add(wide, 1L << 40, peer) == 0)
  EXPECT(shmem_long_atomic_compare_swap(wide, 1L << 40, 7, peer) == 1L << 40)
  EXPECT(shmem_int_atomic_fetch_add(narrow, -3, peer) == 0)
  EXPECT(shmem_int_atomic_swap(narrow, 9, peer) == -3)
  shmem_barrier_all();
  expect_values_of(peer, put, count);
  EXPECT(*wide == 7 && narrow[0] == 9 && narrow[1] == 0)

  printf("%d: all right\n", me);
  shmem_finalize();
  return 0;
}
