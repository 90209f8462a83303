// The data is volatile as well as its flag, as if that made fences needless. The twin has them.
// check: -n 1 => memory-order
#include "pair.hpp"

constexpr int words = 4;

// Its loop only counts, so the loads before a call of it are no first tries of a poll.
__device__ int sum_up_to(int last) {
  int sum = 0;
  for (int i = 1; i <= last; ++i) sum += i;
  return sum;
}

__global__ void hand_over(Pe pe, volatile int* data, volatile int* flag) {
  if (blockIdx.x == 0) {
    for (int i = 0; i < words; ++i) data[i] = i + 1;  // here
    if (pe.fixed) __threadfence();
    *flag = 1;  // breaks
    return;
  }
  while (*flag == 0) {
  }
  __threadfence();
  int sum = 0;
  for (int i = 0; i < words; i = i + 1) sum += data[i];  // here
  expect(pe, sum == sum_up_to(words));
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  hand_over<<<2, 1>>>(pe, on_device<int>(words), on_device<int>(1));
  return finish();
}
