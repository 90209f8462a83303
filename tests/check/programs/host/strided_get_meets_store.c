// The owner of a matrix stores into the column that its peer is fetching. The twin stores into the
// next column.
// check: -n 2 => race
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* matrix = shmem_calloc(16, sizeof(int));
  if (me == 0) {
    int column[4] = {1, 1, 1, 1};
    shmem_int_iget(column, matrix + 1, 1, 4, 4, 1);  // here
    expect(column[2] == 0);
  } else {
    matrix[fixed ? 10 : 9] = 5;  // here
  }
  return finish();
}
