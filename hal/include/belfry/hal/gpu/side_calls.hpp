// SideCalls for an NVIDIA GPU.
#pragma once

#include <belfry/hal/base/platform.hpp>

#if defined(BELFRY_REAL_GPU)

#include <hip/hip_runtime.h>

#include <cstddef>

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/gpu/gpu_direct.hpp>
#include <belfry/hal/gpu/hip_device.hpp>
#include <belfry/hal/gpu/side_stream.hpp>
#include <belfry/hal/gpu/side_work.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

#if defined(__HIP__)

inline constexpr const SideCalls* side_calls = nullptr;

#else

/// A block is small and has no shared memory, so that it finds room on a busy GPU.
inline constexpr unsigned side_block_threads = 128;

template <class Task>
__global__ void __launch_bounds__(side_block_threads) side_kernel(Permit permit, Task task) {
  if (__syncthreads_or(threadIdx.x == 0 && is_permitted(permit)) == 0) return;
  do_share(task, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}

inline void* open_side(int device) {
  const OnDevice on(device);
  const BesideCapture beside;
  // This loads the kernels. A lazy load at the first launch could wait for the program's kernels.
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, side_kernel<ScatterTask>), "load a kernel");
  check(cudaFuncGetAttributes(&attributes, side_kernel<CopyTask>), "load a kernel");
  check(cudaFuncGetAttributes(&attributes, side_kernel<UpdateTask>), "load a kernel");
  return create_urgent_stream();
}

inline unsigned blocks_for(const ScatterTask& task) {
  constexpr unsigned block_entries = 512;
  return task.in_order ? 1 : (task.count - 1) / block_entries + 1;
}

inline unsigned blocks_for(const CopyTask& task) {
  constexpr std::size_t block_bytes = 16 << 10;
  constexpr std::size_t most = 1024;
  return static_cast<unsigned>(smaller((task.bytes - 1) / block_bytes + 1, most));
}

inline unsigned blocks_for(const UpdateTask& /*task*/) { return 1; }

template <class Task>
void launch_side(int device, void* stream, const Permit& permit, const Task& task) {
  // The thread is the library's. Going back to GPU 0 afterwards would create a context there.
  if (current_device() != device) make_context_current(device);
  const BesideCapture beside;
  const void* arguments[]{&permit, &task};
  check(hipLaunchKernel(reinterpret_cast<const void*>(side_kernel<Task>), dim3(blocks_for(task)),
                        dim3(side_block_threads), const_cast<void**>(arguments), 0,
                        static_cast<hipStream_t>(stream)),
        "write to GPU memory");
}

inline void await_side(void* stream) {
  const BesideCapture beside;
  check(hipStreamSynchronize(static_cast<hipStream_t>(stream)), "write to GPU memory");
}

inline void close_side(void* stream) noexcept {
  const BesideCapture beside;
  static_cast<void>(hipStreamSynchronize(static_cast<hipStream_t>(stream)));
  static_cast<void>(hipStreamDestroy(static_cast<hipStream_t>(stream)));
}

inline constexpr SideCalls side_table{
    open_side, launch_side<ScatterTask>, launch_side<CopyTask>, launch_side<UpdateTask>, await_side,
    close_side};
inline constexpr const SideCalls* side_calls = &side_table;

#endif

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#endif
