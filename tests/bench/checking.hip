// A job for measuring `belfry check`: every thread of 4 x 256 sends to its counterpart on the next
// PE, round after round. Its argument is the number of puts, signals and waits of the whole job.
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <rocshmem/rocshmem.hpp>

namespace {

using namespace rocshmem;

constexpr unsigned blocks = 4;
constexpr unsigned threads = 256;
constexpr long calls_in_round = 4;

struct Lane {
  long data;
  std::uint64_t sent;
  long taken;
  long wrong;
};

__global__ void exchange(Lane* lanes, long rounds) {
  Lane& lane = lanes[blockIdx.x * threads + threadIdx.x];
  const int me = rocshmem_my_pe();
  const int size = rocshmem_n_pes();
  for (long round = 1; round <= rounds; ++round) {
    rocshmem_long_put_signal(&lane.data, &round, 1, &lane.sent, 1, ROCSHMEM_SIGNAL_ADD,
                             (me + 1) % size);
    rocshmem_uint64_wait_until(&lane.sent, ROCSHMEM_CMP_GE, round);
    if (lane.data != round) ++lane.wrong;
    rocshmem_long_p(&lane.taken, round, (me + size - 1) % size);
    rocshmem_long_wait_until(&lane.taken, ROCSHMEM_CMP_GE, round);
    __syncthreads();
  }
}

}  // namespace

int main(int argc, char** argv) {
  rocshmem_init();
  const long wanted = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1'000'000;
  const long each_round = calls_in_round * blocks * threads * rocshmem_n_pes();
  auto* lanes = static_cast<Lane*>(rocshmem_calloc(std::size_t{blocks} * threads, sizeof(Lane)));
  exchange<<<blocks, threads>>>(lanes, (wanted + each_round - 1) / each_round);
  long wrong = hipDeviceSynchronize() == hipSuccess ? 0 : 1;
  for (unsigned i = 0; i < blocks * threads; ++i) wrong += lanes[i].wrong;
  rocshmem_finalize();
  if (wrong != 0) std::printf("%ld words were wrong\n", wrong);
  return wrong == 0 ? 0 : 1;
}
