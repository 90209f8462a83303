// The native half of a PyTorch extension: symmetric memory, and an all-to-all kernel.
//
// Its interface is plain C, so it needs none of PyTorch's headers and suits any version of PyTorch.
// belfry_torch.py loads it. A function that can fail gives null or the reason.
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

#ifdef BELFRY_GPU_CPU
constexpr bool uses_executor = true;
#else
constexpr bool uses_executor = false;
#endif

/// What one peer has told this PE. Each word holds the number of a round.
struct Signals {
  std::uint64_t ready;    ///< The peer's output may be written.
  std::uint64_t arrived;  ///< The peer's part is in this PE's output.
};

Signals* signals = nullptr;  // Symmetric, with an entry for each PE.
std::uint64_t rounds = 0;

/// Each block exchanges one part with one peer.
__global__ void exchange(char* output, const char* input, std::size_t part, Signals* from,
                         std::uint64_t round) {
  const int me = rocshmem_my_pe();
  const int peer = static_cast<int>(blockIdx.x);
  // Earlier work in the peer's stream may still be reading its output.
  if (threadIdx.x == 0) {
    rocshmem_ulong_atomic_set(&from[me].ready, round, peer);
    rocshmem_ulong_wait_until(&from[peer].ready, ROCSHMEM_CMP_GE, round);
  }
  __syncthreads();
  rocshmem_putmem_signal_wg(output + me * part, input + peer * part, part, &from[me].arrived, round,
                            ROCSHMEM_SIGNAL_SET, peer);
  if (threadIdx.x == 0) rocshmem_ulong_wait_until(&from[peer].arrived, ROCSHMEM_CMP_GE, round);
}

const char* reason(hipError_t status) {
  return status == hipSuccess ? nullptr : hipGetErrorString(status);
}

}  // namespace

extern "C" {

bool extension_on_cpu() { return uses_executor; }
int extension_rank() { return rocshmem_my_pe(); }
int extension_size() { return rocshmem_n_pes(); }
std::size_t extension_id_bytes() { return sizeof(rocshmem_uniqueid_t); }

const char* extension_make_id(rocshmem_uniqueid_t* id) {
  return rocshmem_get_uniqueid(id) == ROCSHMEM_SUCCESS ? nullptr : "cannot make a unique ID";
}

/// With no `id`, the launcher says which PEs there are.
const char* extension_start(int device, const rocshmem_uniqueid_t* id, int rank, int size) {
  if (const char* failure = reason(hipSetDevice(device))) return failure;
  if (id == nullptr) {
    rocshmem_init();
  } else {
    rocshmem_init_attr_t attributes{};
    rocshmem_set_attr_uniqueid_args(rank, size, id, &attributes);
    rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes);
  }
  signals = static_cast<Signals*>(rocshmem_calloc(rocshmem_n_pes(), sizeof(Signals)));
  return signals != nullptr ? nullptr : "the symmetric heap is full";
}

void extension_finish() { rocshmem_finalize(); }
void* extension_allocate(std::size_t bytes) { return rocshmem_malloc(bytes); }

const char* extension_all_to_all(char* output, const char* input, std::size_t part,
                                 hipStream_t stream) {
  exchange<<<rocshmem_n_pes(), 256, 0, stream>>>(output, input, part, signals, ++rounds);
  if (const char* failure = reason(hipGetLastError())) return failure;
  // PyTorch's operations on the CPU are in no stream.
  return uses_executor ? reason(hipStreamSynchronize(stream)) : nullptr;
}

}  // extern "C"
