// Programs that must not compile for the CPU executor without `belfry cc`.
#ifdef USE_DEFAULT_STREAM
#define HIP_API_PER_THREAD_DEFAULT_STREAM
#endif
#include <hip/hip_runtime.h>

#if defined(USE_TEXTURE)
hipTextureObject_t texture;
#elif defined(USE_GRAPH)
int update() { return hipGraphExecUpdate(nullptr, nullptr, nullptr, nullptr); }
#elif defined(USE_SHARED)
__global__ void kernel() { __shared__ int word; }
#endif
