// A kernel fills another PE's memory through an IPC handle, and fences only for its own GPU.
// check: -n 2 => memory-order
#include "pair.hpp"

__global__ void give(Pe pe, int* box) {
  box[0] = 9;  // here
  if (pe.fixed) {
    __threadfence_system();
  } else {
    __threadfence();  // breaks
  }
  static_cast<volatile int*>(box)[1] = 1;
}

__global__ void take(Pe pe, int* box) {
  while (__hip_atomic_load(box + 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {
  }
  expect(pe, box[0] == 9);  // here
}

int main(int argc, char** argv) {
  const Pe pe = start(argc, argv);
  int* own = on_device<int>(2);
  auto* handle = symmetric<hipIpcMemHandle_t>();
  must(hipIpcGetMemHandle(handle, own));
  settle();
  if (pe.me == 0) {
    take<<<1, 1>>>(pe, own);
    return finish();
  }
  hipIpcMemHandle_t peers{};
  rocshmem_getmem(&peers, handle, sizeof peers, 0);
  void* box = nullptr;
  must(hipIpcOpenMemHandle(&box, peers, hipIpcMemLazyEnablePeerAccess));
  give<<<1, 1>>>(pe, static_cast<int*>(box));
  return finish();
}
