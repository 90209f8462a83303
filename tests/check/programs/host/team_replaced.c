// A sync uses a destroyed team after another has taken its entry. The twin uses the newer team.
// check: -n 2 => bad-target
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t old = team_of(0, 1, 2);
  shmem_team_destroy(old);
  shmem_team_t reversed = team_of(1, -1, 2);
  shmem_team_sync(fixed ? reversed : old);  // here
  expect(reversed != old && shmem_team_my_pe(reversed) == 1 - me);
  return finish();
}
