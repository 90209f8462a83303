// A kernel that never ends. Its argument says how the last thread of the last PE is stuck.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include <rocshmem/rocshmem.hpp>

namespace {

enum class Last : std::uint8_t { waits, spins, blocks, stops, traps };

__device__ __forceinline__ void await_flag(long* flag) {
  rocshmem::rocshmem_long_wait_until(flag, rocshmem::ROCSHMEM_CMP_EQ, 1);  // In await_flag.
}

[[gnu::noinline]] __device__ void misbehave(const volatile long* flag, Last last) {
  while (last == Last::spins && *flag == 0) continue;  // In misbehave.
  while (last == Last::blocks) sleep(100);
  if (last == Last::stops) kill(getpid(), SIGSTOP);
  if (last == Last::traps) raise(SIGTRAP);
}

__global__ void stuck(long* flag, Last last) {
  volatile unsigned token = (1000 * blockIdx.x) + threadIdx.x;
  if (threadIdx.x < 3) await_flag(flag);  // Calls await_flag.
  if (blockIdx.x + 1 == gridDim.x && threadIdx.x + 1 == blockDim.x) {
    // Gives the other lanes time to get stuck.
    for (int i = 0; i < 100; ++i) __builtin_amdgcn_s_sleep(1);
    misbehave(flag, last);  // Calls misbehave.
  }
  __syncthreads();  // The barrier.
  *flag = token;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view mode = argv[1];
  rocshmem::rocshmem_init();
  auto* flag = static_cast<long*>(rocshmem::rocshmem_calloc(1, sizeof(long)));
  Last last = Last::waits;
  if (rocshmem::rocshmem_my_pe() + 1 == rocshmem::rocshmem_n_pes()) {
    if (mode == "spins") last = Last::spins;
    if (mode == "blocks") last = Last::blocks;
    if (mode == "stops") last = Last::stops;
    if (mode == "traps") last = Last::traps;
  }
  stuck<<<4, 70>>>(flag, last);
  return hipDeviceSynchronize() == hipSuccess ? EXIT_SUCCESS : EXIT_FAILURE;
}
