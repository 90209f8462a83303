// Each round an expert is told how many tokens it got, and clears the count for the next round. In
// a round that it knows to be empty it skips the wait, so that round's update may land after the
// clearing. The twin waits in every round.
// check: -n 2 => race|atomicity|missing-order
#include "pair.hpp"

constexpr int rounds = 3;
constexpr int capacity = 4;

// Every PE knows the routing: the last round has no tokens for the expert.
__device__ int tokens_in(int round) { return rounds - 1 - round; }

__global__ void dispatch(int* inbox, int* count, int round) {
  const int tokens = tokens_in(round);
  for (int i = 0; i < tokens; ++i) rocshmem_int_p(&inbox[round * capacity + i], round + 1, 1);
  rocshmem_fence();
  // One more than the number of tokens, since 0 means that nothing has come yet.
  rocshmem_int_atomic_add(count, tokens + 1, 1);  // here
}

__global__ void receive(Pe pe, const int* inbox, int* count, int round) {
  const int tokens = tokens_in(round);
  if (tokens > 0 || pe.fixed) rocshmem_int_wait_until(count, ROCSHMEM_CMP_NE, 0);
  for (int i = 0; i < tokens; ++i) expect(pe, inbox[round * capacity + i] == round + 1);
}

__global__ void clear_for_next_round(int* count) {
  *count = 0;  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(rounds * capacity);
  int* count = symmetric<int>();
  for (int round = 0; round < rounds; ++round) {
    if (pe.me == 0) {
      dispatch<<<1, 1>>>(inbox, count, round);
    } else {
      receive<<<1, 1>>>(pe, inbox, count, round);
      clear_for_next_round<<<1, 1>>>(count);
    }
    settle();
  }
  expect(pe, *count == 0);
  return finish();
}
