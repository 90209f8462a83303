// PE 2 reads a put after a barrier of a team that it is not in. The twin's team has all three.
// check: -n 3 => race
#include "pair.hpp"

__global__ void kernel(Pe pe, rocshmem_team_t team, int* inbox) {
  if (pe.me == 0) rocshmem_int_p(inbox, 7, 2);  // here
  if (team != ROCSHMEM_TEAM_INVALID) rocshmem_ctx_barrier(ROCSHMEM_CTX_DEFAULT, team);
  if (pe.me == 2) expect(pe, *inbox == 7);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>();
  rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, pe.fixed ? 3 : 2, nullptr, 0, &team);
  kernel<<<1, 1>>>(pe, team, inbox);
  return finish();
}
