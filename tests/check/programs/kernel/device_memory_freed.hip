// A kernel writes device memory that has been freed.
// check: -n 1 => bad-target
// memory: freed at
#include "pair.hpp"

__global__ void kernel(int* word) {
  *word = 1;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* word = on_device<int>();
  if (!pe.fixed) must(hipFree(word));
  kernel<<<1, 1>>>(word);
  return finish();
}
