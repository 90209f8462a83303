// Each PE sends a message to the next one round a ring, from inside a kernel.
//
//   belfry cc ring.hip -o ring
//   belfry run -n 4 --nic sim --wire ./ring
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

constexpr int length = 256;

struct Mailbox {
  int outgoing[length];
  int incoming[length];
  std::uint64_t arrived;
  /// Only those of PE 0 are used.
  long total;
  int failures;
};

__host__ __device__ int word_from(int pe, int index) { return 1000 * (pe + 1) + index; }

__global__ void pass_along(Mailbox* box) {
  const int me = rocshmem_my_pe();
  const int pes = rocshmem_n_pes();
  const int i = static_cast<int>(threadIdx.x);

  box->outgoing[i] = word_from(me, i);
  __syncthreads();
  // One RDMA write and, behind it on the same queue, one atomic.
  rocshmem_int_put_signal_nbi_wg(box->incoming, box->outgoing, length, &box->arrived, 1,
                                 ROCSHMEM_SIGNAL_ADD, (me + 1) % pes);
  if (i == 0) rocshmem_ulong_wait_until(&box->arrived, ROCSHMEM_CMP_EQ, 1);
  __syncthreads();

  if (box->incoming[i] != word_from((me + pes - 1) % pes, i)) {
    rocshmem_int_atomic_inc(&box->failures, 0);
  }
  // Three lanes post together: three WQEs, one doorbell and one completion.
  if (i < 3) rocshmem_long_atomic_add(&box->total, box->incoming[i], 0);
}

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::printf("HIP error: %s\n", hipGetErrorString(status));
  rocshmem_global_exit(EXIT_FAILURE);
}

}  // namespace

int main() {
  int gpus = 0;
  check(hipGetDeviceCount(&gpus));
  check(hipSetDevice(rocshmem_my_pe() % gpus));
  rocshmem_init();
  auto* box = static_cast<Mailbox*>(rocshmem_malloc(sizeof(Mailbox)));

  pass_along<<<1, length>>>(box);
  check(hipGetLastError());
  check(hipDeviceSynchronize());
  rocshmem_barrier_all();

  bool passed = true;
  if (rocshmem_my_pe() == 0) {
    Mailbox result{};
    check(hipMemcpy(&result, box, sizeof result, hipMemcpyDefault));
    const int pes = rocshmem_n_pes();
    long expected = 0;
    for (int pe = 0; pe < pes; ++pe) {
      for (int i = 0; i < 3; ++i) expected += word_from(pe, i);
    }
    passed = result.failures == 0 && result.total == expected;
    std::printf("ring of %d PEs: %d of %d words wrong, total %ld of %ld: %s\n", pes,
                result.failures, pes * length, result.total, expected,
                passed ? "passed" : "FAILED");
  }
  rocshmem_free(box);
  rocshmem_finalize();
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
