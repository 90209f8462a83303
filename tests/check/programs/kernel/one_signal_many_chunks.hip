// A pipeline sends four chunks that all add to one signal, and the receiver takes a count of k to
// mean the first k chunks. They may arrive in any order. The twin gives each chunk a signal.
// check: -n 2 => weak-signal
#include "pair.hpp"

constexpr int chunks = 4;
constexpr int chunk_size = 16;

__global__ void send_chunks(Pe pe, int* inbox, int* tokens, uint64_t* arrived) {
  for (int chunk = 0; chunk < chunks; ++chunk) {
    int* from = tokens + chunk * chunk_size;
    int* to = inbox + chunk * chunk_size;
    uint64_t* signal = pe.fixed ? &arrived[chunk] : arrived;
    from[threadIdx.x] = chunk + 1;
    __syncthreads();
    if (threadIdx.x == 0) {
      rocshmem_int_put_signal_nbi(to, from, chunk_size, signal, 1, ROCSHMEM_SIGNAL_ADD, 1);  // here
    }
  }
  if (threadIdx.x == 0) rocshmem_quiet();
}

// Works on each chunk while the later ones are still on their way.
__global__ void sum_chunks(Pe pe, const int* inbox, uint64_t* arrived) {
  int sum = 0;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    if (threadIdx.x == 0) {
      if (pe.fixed) {
        rocshmem_signal_wait_until(&arrived[chunk], ROCSHMEM_CMP_GE, 1);
      } else {
        rocshmem_signal_wait_until(arrived, ROCSHMEM_CMP_GE, chunk + 1);
      }
    }
    __syncthreads();
    sum += inbox[chunk * chunk_size + threadIdx.x];  // here
  }
  expect(pe, sum == 1 + 2 + 3 + 4);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* tokens = symmetric<int>(chunks * chunk_size);
  int* inbox = symmetric<int>(chunks * chunk_size);
  auto* arrived = symmetric<uint64_t>(chunks);
  if (pe.me == 0) {
    send_chunks<<<1, chunk_size>>>(pe, inbox, tokens, arrived);
  } else {
    sum_chunks<<<1, chunk_size>>>(pe, inbox, arrived);
  }
  return finish();
}
