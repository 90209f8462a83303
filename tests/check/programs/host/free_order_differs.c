// The PEs free two objects in opposite orders. In the twin the order is the same.
// check: -n 2 => mismatch
#include "pair.h"

int main(int argc, char** argv) {
  start(argc, argv);
  int* objects[2];
  for (int i = 0; i < 2; ++i) objects[i] = shmem_calloc(8, sizeof(int));
  expect(objects[0] != objects[1]);
  const int first = fixed ? 0 : me;
  shmem_free(objects[first]);  // here
  shmem_free(objects[1 - first]);
  return finish();
}
