// One branch of a graph sends what another is filling. The twin forks after the fill.
// check: -n 2 => race
#include "pair.hpp"

__global__ void fill(int* message) {
  message[threadIdx.x] = 7;  // here
}

__global__ void send(Pe pe, int* inbox, const int* message) {
  rocshmem_int_put(inbox, message, 4, pe.next);  // here
  rocshmem_quiet();
}

/// Keeps the send on a branch of its own in the twin too.
__global__ void idle() {}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* inbox = symmetric<int>(4);
  int* message = symmetric<int>(4);
  hipStream_t compute = new_stream();
  hipStream_t network = new_stream();
  hipEvent_t event = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  must(hipEventCreate(&event));
  must(hipStreamBeginCapture(compute, hipStreamCaptureModeGlobal));
  if (!pe.fixed) must(hipEventRecord(event, compute));
  fill<<<1, 4, 0, compute>>>(message);
  if (pe.fixed) must(hipEventRecord(event, compute));
  idle<<<1, 1, 0, compute>>>();
  must(hipStreamWaitEvent(network, event, 0));
  send<<<1, 1, 0, network>>>(pe, inbox, message);
  must(hipEventRecord(event, network));
  must(hipStreamWaitEvent(compute, event, 0));
  must(hipStreamEndCapture(compute, &graph));
  must(hipGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; ++i) must(hipGraphLaunch(executable, compute));
  settle();
  expect(pe, inbox[3] == 7);
  return finish();
}
