// An extension with kernels, on a job that another one has started.
#include <thread>

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

/// The words are a value, its flag, the value as received, and the order in which lanes came.
__global__ void pass(int* words, int peer, bool fenced) {
  if (threadIdx.x == 0) {
    rocshmem_int_p(words, 42, peer);  // the put
    if (fenced) rocshmem_fence();
    rocshmem_int_atomic_set(words + 1, 1, peer);
    rocshmem_int_wait_until(words + 1, ROCSHMEM_CMP_EQ, 1);
    words[2] = words[0];  // the load
  }
  words[4 + threadIdx.x] = rocshmem_int_atomic_fetch_add(words + 3, 1, 0);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int launch(int* words, int peer, bool fenced) {
  // A seed must schedule the extension's threads, though the interpreter's C library came first.
  hipError_t status = hipSuccess;
  std::thread([&] {
    pass<<<1, 8>>>(words, peer, fenced);
    status = hipDeviceSynchronize();
  }).join();
  return status;
}
