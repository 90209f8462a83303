// Dispatch and combine share one send buffer. A PE that has received its peer's tokens starts to
// combine, though its own may not have left: neither the wait nor the end of the kernel completes a
// put. The twin calls quiet before dispatch ends.
// check: -n 2 => buffer-in-use
#include "pair.hpp"

constexpr int tokens = 16;

struct Buffers {
  int* send;
  int* dispatched;
  int* combined;
  uint64_t* arrived;
};

__global__ void dispatch(Pe pe, Buffers buffers) {
  int* send = buffers.send;
  int* inbox = buffers.dispatched;
  uint64_t* arrived = buffers.arrived;
  const int peer = pe.next;

  send[threadIdx.x] = pe.me + 1;
  __syncthreads();
  if (threadIdx.x != 0) return;
  rocshmem_int_put_signal_nbi(inbox, send, tokens, arrived, 1, ROCSHMEM_SIGNAL_SET, peer);  // here
  rocshmem_signal_wait_until(arrived, ROCSHMEM_CMP_EQ, 1);
  if (pe.fixed) rocshmem_quiet();
}

// The expert doubles each token and sends it home.
__global__ void combine(Pe pe, Buffers buffers) {
  const int result = 2 * buffers.dispatched[threadIdx.x];
  buffers.send[threadIdx.x] = result;  // here
  __syncthreads();
  rocshmem_int_put_wg(buffers.combined, buffers.send, tokens, pe.next);
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  const Buffers buffers{symmetric<int>(tokens), symmetric<int>(tokens), symmetric<int>(tokens),
                        symmetric<uint64_t>()};
  dispatch<<<1, tokens>>>(pe, buffers);
  combine<<<1, tokens>>>(pe, buffers);
  settle();
  for (int i = 0; i < tokens; ++i) expect(pe, buffers.combined[i] == 2 * (pe.me + 1));
  return finish();
}
