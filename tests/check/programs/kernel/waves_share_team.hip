// Two waves run collectives on one team at once. The twin gives each wave a team.
// check: -n 2 --wave 32 => group-misuse
#include "pair.hpp"

__global__ void kernel(rocshmem_team_t first, rocshmem_team_t second, int* dest,
                       const int* source) {
  const rocshmem_ctx_t context = ROCSHMEM_CTX_DEFAULT;
  const unsigned wave = threadIdx.x / 32;
  rocshmem_team_t team = wave == 0 ? first : second;
  rocshmem_ctx_int_sum_reduce_scatter_wave(context, team, dest + wave, source, 1);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* dest = symmetric<int>(2);
  int* source = symmetric<int>(2);
  source[0] = source[1] = 3;
  rocshmem_team_t other = ROCSHMEM_TEAM_INVALID;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &other);
  kernel<<<1, 64>>>(ROCSHMEM_TEAM_WORLD, pe.fixed ? other : ROCSHMEM_TEAM_WORLD, dest, source);
  settle();
  expect(pe, dest[0] == 6 && dest[1] == 6);
  return finish();
}
