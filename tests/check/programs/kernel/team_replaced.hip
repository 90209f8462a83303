// A kernel uses a destroyed team after another has taken its entry. The twin uses the newer team.
// check: -n 2 => bad-target
#include "pair.hpp"

__global__ void kernel(Pe pe, rocshmem_team_t team) {
  const int rank = rocshmem_team_my_pe(team);  // here
  expect(pe, rank == pe.next);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  rocshmem_team_t old = ROCSHMEM_TEAM_INVALID;
  rocshmem_team_t reversed = ROCSHMEM_TEAM_INVALID;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &old);
  rocshmem_team_destroy(old);
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 1, -1, 2, nullptr, 0, &reversed);
  kernel<<<1, 1>>>(pe, pe.fixed ? reversed : old);
  return finish();
}
