// Each function has one mistake, which the second argument `fixed` corrects. The first argument
// names the function. A comment marks each line that the finding must name. It needs three PEs.
#include <mpi.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static bool fixed;
static int me;
static int* word;

// Only the corrected twin has to be right. The volatile keeps the caller's loads in both.
static void expect(bool right) {
  const volatile bool seen = right;
  if (!seen && fixed) MPI_Abort(WORLD, 1);
}

static void notify(int to) {
  const int token = 0;
  MPI_Send(&token, 1, MPI_INT, to, 0, WORLD);
}

static int await_notice(int from) {
  int token = 0;
  MPI_Status status;
  MPI_Recv(&token, 1, MPI_INT, from, 0, WORLD, &status);
  return status.MPI_SOURCE;
}

static void barrier_completes_no_put(void) {
  if (me == 0) shmem_int_p(word, 1, 1);  // barrier_completes_no_put
  if (fixed) shmem_quiet();
  MPI_Barrier(WORLD);
  if (me == 1) expect(*word == 1);  // barrier_completes_no_put
}

static void send_completes_no_put(void) {
  if (me == 0) {
    shmem_int_p(word, 1, 1);  // send_completes_no_put
    if (fixed) shmem_quiet();
    notify(1);
  } else if (me == 1) {
    await_notice(0);
    expect(*word == 1);  // send_completes_no_put
  }
}

static void broadcast_orders_only_root(void) {
  int token = 0;
  if (me == 1) *word = 1;  // broadcast_orders_only_root
  MPI_Bcast(&token, 1, MPI_INT, fixed ? 1 : 0, WORLD);
  if (me == 2) expect(shmem_int_g(word, 1) == 1);  // broadcast_orders_only_root
}

static void reduce_orders_only_root(void) {
  int sum = 0;
  if (me == 1) *word = 1;  // reduce_orders_only_root
  MPI_Reduce(&me, &sum, 1, MPI_INT, MPI_SUM, fixed ? 2 : 0, WORLD);
  if (me == 2) expect(shmem_int_g(word, 1) == 1);  // reduce_orders_only_root
}

static void empty_call_orders_nothing(void) {
  int sum = 0;
  if (me == 1) *word = 1;  // empty_call_orders_nothing
  MPI_Allreduce(&me, &sum, fixed ? 1 : 0, MPI_INT, MPI_SUM, WORLD);
  if (me == 2) expect(shmem_int_g(word, 1) == 1);  // empty_call_orders_nothing
}

static void barrier_orders_only_members(void) {
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, me == (fixed ? 0 : 1), 0, &some);
  if (me == 1) *word = 1;  // barrier_orders_only_members
  MPI_Barrier(some);
  if (me == 2) expect(shmem_int_g(word, 1) == 1);  // barrier_orders_only_members
  MPI_Comm_free(&some);
}

static void send_orders_only_receiver(void) {
  if (me == 0) {
    (fixed ? MPI_Ssend : MPI_Send)(&me, 1, MPI_INT, 1, 0, WORLD);
    expect(shmem_int_g(word, 1) == 1);  // send_orders_only_receiver
  } else if (me == 1) {
    *word = 1;  // send_orders_only_receiver
    await_notice(0);
  }
}

static void any_source_may_be_either(void) {
  if (me == 0) {
    const int first = await_notice(MPI_ANY_SOURCE);
    expect(shmem_int_g(word, fixed ? first : 1) == 1);  // any_source_may_be_either
    await_notice(MPI_ANY_SOURCE);
  } else {
    *word = 1;  // any_source_may_be_either
    notify(0);
  }
}

static void source_is_read(void) {
  int* copy = word + 1;
  if (me == 0) shmem_int_get_nbi(copy, word, 1, 1);  // source_is_read
  if (fixed) shmem_quiet();
  MPI_Bcast(copy, 1, MPI_INT, 0, WORLD);  // source_is_read
}

static void destination_is_written(void) {
  if (me == 0) {
    notify(1);
    if (fixed) await_notice(1);
    expect(shmem_int_g(word, 1) == 0);  // destination_is_written
  } else if (me == 1) {
    MPI_Recv(word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);  // destination_is_written
    if (fixed) notify(0);
  }
}

static void root_may_still_send(void) {
  MPI_Bcast(word, 1, MPI_INT, 0, WORLD);  // root_may_still_send
  if (fixed) MPI_Barrier(WORLD);
  if (me == 1) shmem_int_p(word, 1, 0);  // root_may_still_send
}

static void buffer_overrun(void) {
  MPI_Allgather(&me, 1, MPI_INT, word + (fixed ? 1 : 2), 1, MPI_INT, WORLD);  // buffer_overrun
}

static void both_send_first(void) {
  int got = 0;
  if (me == 2) return;
  if (fixed) {
    MPI_Sendrecv(&me, 1, MPI_INT, 1 - me, 0, &got, 1, MPI_INT, 1 - me, 0, WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(&me, 1, MPI_INT, 1 - me, 0, WORLD);  // both_send_first
    await_notice(1 - me);
  }
}

static void wrong_communicator(void) {
  int got = 0;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  if (me == 0) MPI_Send(&me, 1, MPI_INT, 1, 0, fixed ? copy : WORLD);      // wrong_communicator
  if (me == 1) MPI_Recv(&got, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);  // wrong_communicator
}

static void broadcast_may_block(void) {
  int token = 0;
  if (me == 1 && !fixed) await_notice(0);
  MPI_Bcast(&token, 1, MPI_INT, 0, WORLD);  // broadcast_may_block
  if (me == 1 && fixed) await_notice(0);
  if (me == 0) notify(1);
}

static void barriers_crossed(void) {
  if (me == 0 && !fixed) shmem_barrier_all();  // barriers_crossed
  MPI_Barrier(WORLD);                          // barriers_crossed
  if (me != 0 || fixed) shmem_barrier_all();
}

static void collective_skipped(void) {
  int token = 0;
  if (me != 2 || fixed) MPI_Bcast(&token, 1, MPI_INT, 0, WORLD);  // collective_skipped
  MPI_Barrier(WORLD);                                             // collective_skipped
}

static void operators_differ(void) {
  MPI_Op op = me == 1 && !fixed ? MPI_MAX : MPI_SUM;
  MPI_Allreduce(MPI_IN_PLACE, word, 1, MPI_INT, op, WORLD);  // operators_differ
}

static void counts_differ(void) {
  MPI_Bcast(word, me == 1 && !fixed ? 1 : 2, MPI_INT, 0, WORLD);  // counts_differ
}

static void message_too_long(void) {
  if (me == 0) MPI_Send(word, fixed ? 1 : 3, MPI_INT, 1, 0, WORLD);         // message_too_long
  if (me == 1) MPI_Recv(word, 2, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);  // message_too_long
}

static void freed_communicator(void) {
  MPI_Comm old = MPI_COMM_NULL;
  MPI_Comm newer = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &old);
  MPI_Comm kept = old;
  MPI_Comm_free(&old);
  MPI_Comm_dup(WORLD, &newer);
  MPI_Barrier(fixed ? newer : kept);  // freed_communicator
}

// The rest have no twin.

static void arrivals(void) {
  for (int round = 0; round < 4; ++round) {
    if (me != 0) notify(0);
    if (me == 0) printf("%d at %.6f\n", await_notice(MPI_ANY_SOURCE), MPI_Wtime());
    if (me == 0) await_notice(MPI_ANY_SOURCE);
    MPI_Barrier(WORLD);
  }
}

static void unmodelled(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
}

static void aborts(void) {
  if (me == 1) MPI_Abort(WORLD, 7);
}

static void fails_outside_job(void) {
  shmem_finalize();
  if (me == 1) _Exit(5);
}

static void unfinalized(void) {
  shmem_finalize();
  exit(0);  // NOLINT(concurrency-mt-unsafe)
}

#define NAMED(function) {#function, function}

static const struct {
  const char* name;
  void (*run)(void);
} programs[] = {
    NAMED(barrier_completes_no_put),
    NAMED(send_completes_no_put),
    NAMED(broadcast_orders_only_root),
    NAMED(reduce_orders_only_root),
    NAMED(empty_call_orders_nothing),
    NAMED(barrier_orders_only_members),
    NAMED(send_orders_only_receiver),
    NAMED(any_source_may_be_either),
    NAMED(source_is_read),
    NAMED(destination_is_written),
    NAMED(root_may_still_send),
    NAMED(buffer_overrun),
    NAMED(both_send_first),
    NAMED(wrong_communicator),
    NAMED(broadcast_may_block),
    NAMED(barriers_crossed),
    NAMED(collective_skipped),
    NAMED(operators_differ),
    NAMED(counts_differ),
    NAMED(message_too_long),
    NAMED(freed_communicator),
    NAMED(arrivals),
    NAMED(unmodelled),
    NAMED(aborts),
    NAMED(fails_outside_job),
    NAMED(unfinalized),
};

int main(int argc, char** argv) {
  const bool mpi_inside = getenv("MPI_INSIDE") != NULL;  // NOLINT(concurrency-mt-unsafe)
  fixed = argc > 2 && strcmp(argv[2], "fixed") == 0;
  if (!mpi_inside) MPI_Init(NULL, NULL);
  shmem_init();
  if (mpi_inside) MPI_Init(NULL, NULL);
  me = shmem_my_pe();
  word = shmem_calloc(4, sizeof(int));
  for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof programs[0]; ++i) {
    if (strcmp(argv[1], programs[i].name) == 0) programs[i].run();
  }
  shmem_finalize();
  MPI_Finalize();
  return 0;
}
