// CUDA's runtime API on the CPU executor. docs/cuda.md lists what it covers. These are functions
// and not macros, so that the checker's reports name the calls that the program made.
#pragma once

// clang-format off
#include "cuda/detail/dialect.h"
// clang-format on

#include <cstddef>

#include "cuda/detail/graph_api.h"
#include "cuda/detail/runtime_types.h"
#include "cuda/detail/unsupported.h"
#include "hip/hip_runtime_api.h"
#include "hip/hip_vector_types.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline const char* cudaGetErrorName(cudaError_t error) {
#define BELFRY_CUDA_ERROR(cuda, hip) \
  if (error == (hip)) return #cuda;
  BELFRY_CUDA_ERRORS(BELFRY_CUDA_ERROR)
#undef BELFRY_CUDA_ERROR
  return error == cudaSuccess ? "cudaSuccess" : "unrecognized error code";
}

inline const char* cudaGetErrorString(cudaError_t error) { return hipGetErrorString(error); }
inline cudaError_t cudaGetLastError() { return BELFRY_UNLESS_FAILED(hipGetLastError()); }
inline cudaError_t cudaPeekAtLastError() { return BELFRY_UNLESS_FAILED(hipPeekAtLastError()); }

inline cudaError_t cudaGetDeviceCount(int* count) { return hipGetDeviceCount(count); }
inline cudaError_t cudaGetDevice(int* device) { return hipGetDevice(device); }
inline cudaError_t cudaSetDevice(int device) { return hipSetDevice(device); }
inline cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return hipDeviceCanAccessPeer(can_access, device, peer);
}
inline cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipDeviceEnablePeerAccess(peer, flags));
}
inline cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return BELFRY_UNLESS_FAILED(hipDeviceDisablePeerAccess(peer));
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return BELFRY_UNLESS_FAILED(hipDeviceGetStreamPriorityRange(least, greatest));
}
inline cudaError_t cudaDeviceSynchronize() { return hipDeviceSynchronize(); }
inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return BELFRY_UNLESS_FAILED(hipMemGetInfo(free, total));
}

/// It only waits. What the program has allocated stays until the process ends.
inline cudaError_t cudaDeviceReset() { return hipDeviceSynchronize(); }

/// The flags only choose how the host waits.
inline cudaError_t cudaSetDeviceFlags(unsigned flags) {
  constexpr unsigned known = 0xff;
  return (flags & ~known) == 0 ? cudaSuccess : belfry::hal::executor::record(cudaErrorInvalidValue);
}

inline cudaError_t cudaRuntimeGetVersion(int* version) {
  if (version == nullptr) return belfry::hal::executor::record(cudaErrorInvalidValue);
  *version = CUDART_VERSION;
  return cudaSuccess;
}

inline cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const cudaError_t status = hipGetDeviceProperties(properties, device);
  if (status != cudaSuccess) return status;
  properties->sharedMemPerBlockOptin = belfry::hal::executor::most_cuda_shared_bytes;
  properties->unifiedAddressing = 1;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
#define BELFRY_CUDA_ATTRIBUTE(cuda, number, hip) \
  if (attribute == (cuda)) return hipDeviceGetAttribute(value, hip, device);
  BELFRY_CUDA_ATTRIBUTES(BELFRY_CUDA_ATTRIBUTE)
#undef BELFRY_CUDA_ATTRIBUTE
  if (attribute != cudaDevAttrMaxSharedMemoryPerBlockOptin) {
    return belfry::hal::executor::record(cudaErrorInvalidValue);
  }
  // Asking for something else checks the arguments.
  const cudaError_t status = hipDeviceGetAttribute(value, hipDeviceAttributeWarpSize, device);
  if (status == cudaSuccess) *value = belfry::hal::executor::most_cuda_shared_bytes;
  return status;
}

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return BELFRY_UNLESS_FAILED(hipStreamCreate(stream));
}
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipStreamCreateWithFlags(stream, flags));
}
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags,
                                                int priority) {
  return BELFRY_UNLESS_FAILED(hipStreamCreateWithPriority(stream, flags, priority));
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return BELFRY_UNLESS_FAILED(hipStreamDestroy(stream));
}
inline cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return BELFRY_UNLESS_FAILED(hipStreamGetFlags(stream, flags));
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return hipStreamSynchronize(stream);
}
inline cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return BELFRY_UNLESS_FAILED(hipStreamQuery(stream));
}
inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0) {
  return BELFRY_UNLESS_FAILED(hipStreamWaitEvent(stream, event, flags));
}
inline cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return BELFRY_UNLESS_FAILED(hipLaunchHostFunc(stream, function, data));
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags = cudaEventDefault) {
  return BELFRY_UNLESS_FAILED(hipEventCreateWithFlags(event, flags));
}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipEventCreateWithFlags(event, flags));
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return BELFRY_UNLESS_FAILED(hipEventDestroy(event));
}
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipEventRecord(event, stream));
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) { return hipEventSynchronize(event); }
inline cudaError_t cudaEventQuery(cudaEvent_t event) {
  return BELFRY_UNLESS_FAILED(hipEventQuery(event));
}
inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return BELFRY_UNLESS_FAILED(hipEventElapsedTime(milliseconds, start, stop));
}

inline cudaError_t cudaMalloc(void** pointer, std::size_t size) {
  return BELFRY_UNLESS_FAILED(hipMalloc(pointer, size));
}
inline cudaError_t cudaMallocManaged(void** pointer, std::size_t size,
                                     unsigned flags = cudaMemAttachGlobal) {
  return BELFRY_UNLESS_FAILED(hipMallocManaged(pointer, size, flags));
}
inline cudaError_t cudaMallocHost(void** pointer, std::size_t size, unsigned flags = 0) {
  return BELFRY_UNLESS_FAILED(hipHostMalloc(pointer, size, flags));
}
inline cudaError_t cudaHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipHostMalloc(pointer, size, flags));
}
inline cudaError_t cudaFreeHost(void* pointer) {
  return BELFRY_UNLESS_FAILED(hipHostFree(pointer));
}
inline cudaError_t cudaHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipHostRegister(pointer, size, flags));
}
inline cudaError_t cudaHostUnregister(void* pointer) {
  return BELFRY_UNLESS_FAILED(hipHostUnregister(pointer));
}
inline cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer,
                                            unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipHostGetDevicePointer(device_pointer, host_pointer, flags));
}
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes,
                                            const void* pointer) {
  return hipPointerGetAttributes(attributes, pointer);
}
inline cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return BELFRY_UNLESS_FAILED(hipIpcGetMemHandle(handle, pointer));
}
inline cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipIpcOpenMemHandle(pointer, handle, flags));
}
inline cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return BELFRY_UNLESS_FAILED(hipIpcCloseMemHandle(pointer));
}

template <class T>
cudaError_t cudaMalloc(T** pointer, std::size_t size) {
  return BELFRY_UNLESS_FAILED(hipMalloc(pointer, size));
}

template <class T>
cudaError_t cudaMallocManaged(T** pointer, std::size_t size, unsigned flags = cudaMemAttachGlobal) {
  return BELFRY_UNLESS_FAILED(hipMallocManaged(pointer, size, flags));
}

template <class T>
cudaError_t cudaMallocHost(T** pointer, std::size_t size, unsigned flags = 0) {
  return BELFRY_UNLESS_FAILED(hipHostMalloc(pointer, size, flags));
}

template <class T>
cudaError_t cudaHostAlloc(T** pointer, std::size_t size, unsigned flags) {
  return BELFRY_UNLESS_FAILED(hipHostMalloc(pointer, size, flags));
}

template <class T>
cudaError_t cudaHostGetDevicePointer(T** device_pointer, void* host_pointer, unsigned flags) {
  return BELFRY_UNLESS_FAILED(
      hipHostGetDevicePointer(belfry::hal::executor::untyped(device_pointer), host_pointer, flags));
}

/// Unlike hipFree, it does not take pinned memory.
inline cudaError_t cudaFree(void* pointer) {
  hipPointerAttribute_t attributes{};
  static_cast<void>(hipPointerGetAttributes(&attributes, pointer));
  if (attributes.type == cudaMemoryTypeHost)
    return belfry::hal::executor::record(cudaErrorInvalidValue);
  return BELFRY_UNLESS_FAILED(hipFree(pointer));
}

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  return BELFRY_UNLESS_FAILED(hipMemcpy(to, from, size, kind));
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size,
                                   cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipMemcpyAsync(to, from, size, kind, stream));
}
inline cudaError_t cudaMemset(void* to, int value, std::size_t size) {
  return BELFRY_UNLESS_FAILED(hipMemset(to, value, size));
}
inline cudaError_t cudaMemsetAsync(void* to, int value, std::size_t size,
                                   cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipMemsetAsync(to, value, size, stream));
}

inline cudaError_t cudaMemcpyPeer(void* to, int /*to_device*/, const void* from,
                                  int /*from_device*/, std::size_t size) {
  return BELFRY_UNLESS_FAILED(hipMemcpy(to, from, size, hipMemcpyDeviceToDevice));
}

inline cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_device*/, const void* from,
                                       int /*from_device*/, std::size_t size,
                                       cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream));
}

// HIP's overloads tell a variable from its address, and a kernel from its address.

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, std::size_t size,
                               std::size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return BELFRY_UNLESS_FAILED(hipMemcpyToSymbol(symbol, from, size, offset, kind));
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, std::size_t size,
                                    std::size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipMemcpyToSymbolAsync(symbol, from, size, offset, kind, stream));
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, std::size_t size,
                                 std::size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return BELFRY_UNLESS_FAILED(hipMemcpyFromSymbol(to, symbol, size, offset, kind));
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, std::size_t size,
                                      std::size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(hipMemcpyFromSymbolAsync(to, symbol, size, offset, kind, stream));
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** pointer, const T& symbol) {
  return BELFRY_UNLESS_FAILED(hipGetSymbolAddress(pointer, symbol));
}

template <class T>
cudaError_t cudaGetSymbolSize(std::size_t* size, const T& symbol) {
  return BELFRY_UNLESS_FAILED(hipGetSymbolSize(size, symbol));
}

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(
      hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream));
}

template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes = 0,
                                        cudaStream_t stream = nullptr) {
  return BELFRY_UNLESS_FAILED(
      hipLaunchCooperativeKernel(kernel, grid, block, arguments, shared_bytes, stream));
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return BELFRY_UNLESS_FAILED(hipFuncSetAttribute(kernel, attribute, value));
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* kernel, int threads,
                                                          std::size_t shared_bytes) {
  return BELFRY_UNLESS_FAILED(
      hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes));
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel* kernel,
                                               std::size_t shared_bytes = 0, int most_threads = 0) {
  if (blocks == nullptr || threads == nullptr)
    return belfry::hal::executor::record(cudaErrorInvalidValue);
  // As many as usually fit under a kernel's __launch_bounds__, which the host cannot see.
  constexpr int usual_threads = 128;
  *threads = most_threads > 0 && most_threads < usual_threads ? most_threads : usual_threads;
  int in_each = 0;
  const cudaError_t status =
      hipOccupancyMaxActiveBlocksPerMultiprocessor(&in_each, kernel, *threads, shared_bytes);
  if (status != cudaSuccess) return status;
  static_cast<void>(hipDeviceGetAttribute(blocks, hipDeviceAttributeMultiprocessorCount, 0));
  *blocks *= in_each;
  return cudaSuccess;
}

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
