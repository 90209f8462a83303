// Launching a kernel whose blocks all run at once, so that they may wait for each other.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <string>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

/// How many blocks of `kernel` the current GPU can run at once. Throws Error if it cannot say.
inline int most_resident_blocks(const void* kernel, dim3 block, std::size_t shared_bytes) {
  int multiprocessors = 0;
  int each = 0;
  gpu_runtime::check(hipDeviceGetAttribute(&multiprocessors, hipDeviceAttributeMultiprocessorCount,
                                           gpu_runtime::current_device()),
                     "describe a GPU");
  gpu_runtime::check(
      hipOccupancyMaxActiveBlocksPerMultiprocessor(
          &each, kernel, static_cast<int>(block.x * block.y * block.z), shared_bytes),
      "work out a kernel's occupancy");
  return multiprocessors * each;
}

/// A grid of 0 by 0 by 0 is the largest that fits. Throws Error if the kernel is not launched.
inline void launch_resident(const void* kernel, dim3 grid, dim3 block, void** arguments,
                            std::size_t shared_bytes, hipStream_t stream) {
  if ((grid.x | grid.y | grid.z) == 0) {
    grid = dim3(static_cast<unsigned>(most_resident_blocks(kernel, block, shared_bytes)));
  }
  const hipError_t status = hipLaunchCooperativeKernel(kernel, grid, block, arguments,
                                                       static_cast<unsigned>(shared_bytes), stream);
  if (status == hipSuccess) return;
  static_cast<void>(hipGetLastError());
  throw Error(std::string("cannot launch a kernel with all its blocks resident: ") +
              hipGetErrorString(status) + "; check the kernel's address, or use a smaller grid");
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
