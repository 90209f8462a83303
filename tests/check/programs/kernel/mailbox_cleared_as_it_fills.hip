// The data is its own flag. With two mailboxes, the one that is cleared is the one that a fast
// peer fills next. The twin has three.
// check: -n 2 --pes-per-node 2 => race
#include "pair.hpp"

__global__ void kernel(volatile int* own, volatile int* peers, int round, int boxes) {
  peers[round % boxes] = round + 1;      // here
  own[(round + boxes - 1) % boxes] = 0;  // here
  // It gives up in the end, since the mistake can lose the peer's word.
  for (int tries = 0; own[round % boxes] == 0 && (boxes == 3 || tries < 2000); ++tries) {
  }
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* own = symmetric<int>(3);
  auto* peers = static_cast<int*>(rocshmem_ptr(own, pe.next));
  for (int round = 0; round < 5; ++round) kernel<<<1, 1>>>(own, peers, round, pe.fixed ? 3 : 2);
  return finish();
}
