// Two threads of a PE run reductions on one team at once. The twin gives each thread a team.
// check: -n 2 => group-misuse
// build: -fopenmp
#include "pair.h"

static int source[2] = {1, 2};
static int dest[2];

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t teams[2];
  for (int i = 0; i < 2; ++i) teams[i] = team_of(0, 1, 2);
#pragma omp parallel for num_threads(2) schedule(static, 1)
  for (int id = 0; id < 2; ++id) {
    shmem_team_t team = teams[fixed ? id : 0];
    shmem_int_sum_reduce(team, &dest[id], &source[id], 1);  // here
  }
  expect(dest[0] == 2 && dest[1] == 4);
  return finish();
}
