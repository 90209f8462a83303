// Every PE queues its waiting kernel ahead of its sending one. The twin sends first.
// check: -n 2 => hang
#include "pair.hpp"

__global__ void send(Pe pe, int* flag) { rocshmem_int_atomic_inc(flag, pe.next); }

__global__ void receive(int* flag) {
  rocshmem_int_wait_until(flag, ROCSHMEM_CMP_GE, 1);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* flag = symmetric<int>();
  if (pe.fixed) send<<<1, 1>>>(pe, flag);
  receive<<<1, 4>>>(flag);
  if (!pe.fixed) send<<<1, 1>>>(pe, flag);
  settle();
  expect(pe, *flag == 1);
  return finish();
}
