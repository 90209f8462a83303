// PEs sync with their row and then read from their column. The twin syncs the column.
// check: -n 4 => race
#include "pair.h"

static int value;

int main(int argc, char** argv) {
  start(argc, argv);
  shmem_team_t row;
  shmem_team_t column;
  shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column);
  value = me + 1;  // here
  shmem_team_sync(fixed ? column : row);
  const int above = me ^ 2;
  expect(shmem_int_g(&value, above) == above + 1);  // here
  return finish();
}
