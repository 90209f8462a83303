#pragma once

#include <hip/hip_runtime.h>

#include <belfry/hal/base/platform.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

/// Queues a kernel of one block. `arguments` points to a value for each of its parameters.
template <class Kernel>
hipError_t launch_block(Kernel* kernel, unsigned threads, void** arguments, hipStream_t stream) {
#if defined(BELFRY_REAL_GPU)
  const void* entry = reinterpret_cast<const void*>(kernel);
#else
  Kernel* entry = kernel;  // By its type, the executor knows it even without `belfry cc`.
#endif
  return hipLaunchKernel(entry, dim3(1), dim3(threads), arguments, 0, stream);
}

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
