// Programs that must not compile for the CPU executor without `belfry cc`.
#include <hip/hip_runtime.h>

#if defined(USE_TEXTURE)
hipTextureObject_t texture;
#elif defined(USE_GRAPH)
int capture() { return hipStreamBeginCapture(nullptr, 0); }
#elif defined(USE_SHARED)
__global__ void kernel() { __shared__ int word; }
#elif defined(USE_UNTYPED_KERNEL)
hipError_t launch(const void* kernel) { return hipLaunchKernel(kernel, 1, 1, nullptr); }
#endif
