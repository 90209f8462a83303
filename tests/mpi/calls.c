// Makes every MPI call that a seed schedules, and prints what each gave. A real MPI must give the
// same lines. It needs four ranks.
#include <complex.h>
#include <mpi.h>
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ranks = 4 };
static int me;

static void show(const char* what, const int* values, int count) {
  char line[256];
  int length = snprintf(line, sizeof line, "%d %s:", me, what);
  for (int i = 0; i < count; ++i) {
    length += snprintf(line + length, sizeof line - length, " %d", values[i]);
  }
  printf("%s\n", line);
}

#define SHOW(what, ...) \
  show(what, (int[]){__VA_ARGS__}, (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int)))

static void queries(int provided) {
  int level = -1;
  int is_main = 0;
  int length = 0;
  int version = 0;
  int subversion = 0;
  char name[MPI_MAX_PROCESSOR_NAME];
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  MPI_Get_processor_name(name, &length);
  MPI_Get_version(&version, &subversion);
  const double start = MPI_Wtime();
  while (MPI_Wtime() < start + 0.002) continue;
  SHOW("queries", provided, level, is_main, length > 0 && length == (int)strlen(name), version,
       subversion, MPI_Wtick() > 0);
}

static void communicators(void) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  int rank = -1;
  int size = -1;
  MPI_Comm_split(MPI_COMM_WORLD, me == 1 ? MPI_UNDEFINED : 7, -me, &reversed);
  if (reversed != MPI_COMM_NULL) {
    int members[ranks];
    MPI_Comm_rank(reversed, &rank);
    MPI_Comm_size(reversed, &size);
    MPI_Allgather(&me, 1, MPI_INT, members, 1, MPI_INT, reversed);
    show("members", members, size);
    MPI_Comm_free(&reversed);
  }
  SHOW("split", rank, size, reversed == MPI_COMM_NULL);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank);
  MPI_Comm_size(MPI_COMM_SELF, &size);
  SHOW("node", rank, size);
  MPI_Comm_dup(node, &copy);
  MPI_Barrier(copy);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&node);
}

static void show_message(const char* what, MPI_Status* status, int value) {
  int ints = 0;
  int doubles = 0;
  MPI_Get_count(status, MPI_INT, &ints);
  MPI_Get_count(status, MPI_DOUBLE, &doubles);
  SHOW(what, status->MPI_SOURCE, status->MPI_TAG, ints, doubles, value);
}

static void sends(void) {
  const int next = (me + 1) % ranks;
  const int last = (me + ranks - 1) % ranks;
  int values[4] = {me, me + 10, me + 20, me + 30};
  int got[8] = {0};
  MPI_Status status;
  MPI_Sendrecv(values, 3, MPI_INT, next, me, got, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
               MPI_COMM_WORLD, &status);
  show_message("sendrecv", &status, got[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Sendrecv_replace(values, 2, MPI_INT, last, 1, next, 1, MPI_COMM_WORLD, &status);
  show_message("replace", &status, values[1]);
  MPI_Sendrecv(values, 1, MPI_INT, MPI_PROC_NULL, 0, got, 1, MPI_INT, MPI_PROC_NULL, 0,
               MPI_COMM_WORLD, &status);
  show_message("nobody", &status, got[0]);

  // More than may be left unread, and none overtakes another.
  int in_order = 1;
  for (int i = 0; i < 100; ++i) {
    if (me == 0) MPI_Send(&i, 1, MPI_INT, 1, i % 3, MPI_COMM_WORLD);
    if (me == 1) MPI_Recv(got, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (me == 1 && got[0] != i) in_order = 0;
  }
  SHOW("in order", in_order);

  if (me == 2) MPI_Ssend(values, 4, MPI_INT, 3, 5, MPI_COMM_WORLD);
  if (me == 3) {
    MPI_Probe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &status);
    MPI_Recv(got, 4, MPI_INT, status.MPI_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    show_message("probe", &status, got[3]);
  }
}

static void long_broadcast(void) {
  enum { count = 100000 };
  int* values = calloc(count, sizeof(int));
  if (me == 2) values[0] = values[count - 1] = 42;
  MPI_Bcast(values, count, MPI_INT, 2, MPI_COMM_WORLD);
  SHOW("broadcast", values[0], values[1], values[count - 1]);
  free(values);
}

enum { most = 16 };
static int out[most];

static void show_and_clear(const char* what) {
  show(what, out, most);
  for (int i = 0; i < most; ++i) out[i] = -me - i;
}

static void moves(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int counts[ranks] = {1, 0, 3, 2};
  const int offsets[ranks] = {9, 0, 1, 5};
  const int own[ranks] = {counts[me], counts[me], counts[me], counts[me]};
  const int apart[ranks] = {12, 8, 4, 0};
  int in[most];
  for (int i = 0; i < most; ++i) in[i] = 100 * me + i;

  MPI_Gather(in, 2, MPI_INT, out, 2, MPI_INT, 1, world);
  show_and_clear("gather");
  MPI_Gather(me == 1 ? MPI_IN_PLACE : in, 2, MPI_INT, out, 2, MPI_INT, 1, world);
  show_and_clear("gather in place");
  MPI_Gatherv(in, counts[me], MPI_INT, out, counts, offsets, MPI_INT, 3, world);
  show_and_clear("gatherv");
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 3, MPI_INT, world);
  show_and_clear("allgather in place");
  MPI_Allgatherv(in, counts[me], MPI_INT, out, counts, offsets, MPI_INT, world);
  show_and_clear("allgatherv");
  MPI_Scatter(in, 2, MPI_INT, me == 2 ? MPI_IN_PLACE : out, 2, MPI_INT, 2, world);
  show_and_clear("scatter in place");
  MPI_Scatterv(in, counts, offsets, MPI_INT, out, counts[me], MPI_INT, 0, world);
  show_and_clear("scatterv");
  MPI_Alltoall(in, 2, MPI_INT, out, 2, MPI_INT, world);
  show_and_clear("alltoall");
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 4, MPI_INT, world);
  show_and_clear("alltoall in place");
  MPI_Alltoallv(in, counts, offsets, MPI_INT, out, own, apart, MPI_INT, world);
  show_and_clear("alltoallv");

  MPI_Reduce(in, out, 3, MPI_INT, MPI_SUM, 2, world);
  show_and_clear("reduce");
  MPI_Reduce(me == 3 ? MPI_IN_PLACE : in, out, 3, MPI_INT, MPI_MIN, 3, world);
  show_and_clear("reduce in place");
  MPI_Allreduce(MPI_IN_PLACE, out, 5, MPI_INT, MPI_SUM, world);
  show_and_clear("allreduce in place");
  MPI_Scan(in, out, 2, MPI_INT, MPI_SUM, world);
  show_and_clear("scan");
  MPI_Exscan(in, out, 2, MPI_INT, MPI_SUM, world);
  if (me != 0) show_and_clear("exscan");
  MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world);
  show("reduce scatter", out, counts[me]);
  MPI_Reduce_scatter_block(in, out, 2, MPI_INT, MPI_MAX, world);
  show("reduce scatter block", out, 2);
}

// The values tell a signed type from an unsigned one, and each operator from the others.
#define REDUCE(Type, datatype, operators)                                  \
  do {                                                                     \
    const Type value = (Type)((int[]){3, -2, 7, 6}[me]);                   \
    int results[12] = {0};                                                 \
    MPI_Type_size(datatype, &results[0]);                                  \
    for (int i = 0; i < (operators); ++i) {                                \
      Type result = 0;                                                     \
      MPI_Allreduce(&value, &result, 1, datatype, ops[i], MPI_COMM_WORLD); \
      results[i + 1] = (int)result;                                        \
    }                                                                      \
    show(#datatype, results, (operators) + 1);                             \
  } while (0)

#define LOCATE(Type, datatype)                                                     \
  do {                                                                             \
    struct {                                                                       \
      Type value;                                                                  \
      int index;                                                                   \
    } low = {(Type)(me % 2), 9 - me}, high = low;                                  \
    int size = 0;                                                                  \
    MPI_Type_size(datatype, &size);                                                \
    MPI_Allreduce(MPI_IN_PLACE, &low, 1, datatype, MPI_MINLOC, MPI_COMM_WORLD);    \
    MPI_Allreduce(MPI_IN_PLACE, &high, 1, datatype, MPI_MAXLOC, MPI_COMM_WORLD);   \
    SHOW(#datatype, size, (int)low.value, low.index, (int)high.value, high.index); \
  } while (0)

static void types(void) {
  MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX,  MPI_MIN, MPI_LAND,
                  MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
  REDUCE(short, MPI_SHORT, 10);
  REDUCE(int, MPI_INT, 10);
  REDUCE(unsigned, MPI_UNSIGNED, 10);
  REDUCE(long, MPI_LONG, 10);
  REDUCE(long long, MPI_LONG_LONG, 10);
  REDUCE(unsigned long long, MPI_UNSIGNED_LONG_LONG, 10);
  REDUCE(int32_t, MPI_INT32_T, 10);
  REDUCE(uint32_t, MPI_UINT32_T, 10);
  REDUCE(int64_t, MPI_INT64_T, 10);
  REDUCE(uint64_t, MPI_UINT64_T, 10);
  REDUCE(float, MPI_FLOAT, 4);
  REDUCE(double, MPI_DOUBLE, 4);
  REDUCE(long double, MPI_LONG_DOUBLE, 4);
  REDUCE(double complex, MPI_C_DOUBLE_COMPLEX, 2);
  LOCATE(int, MPI_2INT);
  LOCATE(short, MPI_SHORT_INT);
  LOCATE(double, MPI_DOUBLE_INT);
}

int main(int argc, char** argv) {
  int provided = -1;
  int before = -1;
  int after = -1;
  MPI_Initialized(&before);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Initialized(&after);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  SHOW("initialized", before, after);
  queries(provided);
  communicators();
  shmem_init();
  SHOW("PE", shmem_my_pe());
  sends();
  moves();
  shmem_finalize();
  long_broadcast();
  types();
  MPI_Finalized(&before);
  MPI_Finalize();
  MPI_Finalized(&after);
  SHOW("finalized", before, after);
  return 0;
}
