// HIP's host API on the CPU executor.
//
// The names are in an inline namespace, so that the library, which is built once, defines nothing
// that a program built for a real GPU would take for its runtime's.
#pragma once

#include <cstddef>

#include "detail/api_types.h"
#include "detail/graph_api.h"
#include "detail/qualifiers.h"
#include "detail/registration.h"
#include "detail/unsupported.h"
#include "detail/virtual_memory_api.h"

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();

hipError_t hipInit(unsigned flags);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer);
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags);
hipError_t hipDeviceDisablePeerAccess(int peer);
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest);
hipError_t hipDeviceSynchronize();
hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data);

inline hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags,
                                              int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

inline hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipMalloc(void** pointer, std::size_t size);
hipError_t hipExtMallocWithFlags(void** pointer, std::size_t size, unsigned flags);
hipError_t hipMallocManaged(void** pointer, std::size_t size, unsigned flags = hipMemAttachGlobal);
hipError_t hipHostMalloc(void** pointer, std::size_t size, unsigned flags = hipHostMallocDefault);
hipError_t hipFree(void* pointer);
hipError_t hipHostFree(void* pointer);
hipError_t hipHostRegister(void* pointer, std::size_t size, unsigned flags);
hipError_t hipHostUnregister(void* pointer);
hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);

template <class T>
hipError_t hipMalloc(T** pointer, std::size_t size) {
  return hipMalloc(belfry::hal::executor::untyped(pointer), size);
}

template <class T>
hipError_t hipMallocManaged(T** pointer, std::size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged(belfry::hal::executor::untyped(pointer), size, flags);
}

template <class T>
hipError_t hipHostMalloc(T** pointer, std::size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc(belfry::hal::executor::untyped(pointer), size, flags);
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer);
hipError_t hipIpcOpenMemHandle(void** pointer, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void* pointer);

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemset(void* to, int value, std::size_t size);
hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream = nullptr);

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, std::size_t size,
                             std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice);
hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size,
                                  std::size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream = nullptr);
hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, std::size_t size,
                               std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyDeviceToHost);
hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size,
                                    std::size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream = nullptr);
hipError_t hipGetSymbolAddress(void** pointer, const void* symbol);
hipError_t hipGetSymbolSize(std::size_t* size, const void* symbol);

// As in HIP and CUDA, these take every argument but a `const void*` for the variable itself. So
// `&variable` without a cast is hipErrorInvalidSymbol.
template <class T>
hipError_t hipMemcpyToSymbol(const T& symbol, const void* from, std::size_t size,
                             std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol(belfry::hal::executor::symbol_of(symbol), from, size, offset, kind);
}

template <class T>
hipError_t hipMemcpyToSymbolAsync(const T& symbol, const void* from, std::size_t size,
                                  std::size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream = nullptr) {
  return hipMemcpyToSymbolAsync(belfry::hal::executor::symbol_of(symbol), from, size, offset, kind,
                                stream);
}

template <class T>
hipError_t hipMemcpyFromSymbol(void* to, const T& symbol, std::size_t size, std::size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(to, belfry::hal::executor::symbol_of(symbol), size, offset, kind);
}

template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* to, const T& symbol, std::size_t size, std::size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream = nullptr) {
  return hipMemcpyFromSymbolAsync(to, belfry::hal::executor::symbol_of(symbol), size, offset, kind,
                                  stream);
}

template <class T>
hipError_t hipGetSymbolAddress(void** pointer, const T& symbol) {
  return hipGetSymbolAddress(pointer, belfry::hal::executor::symbol_of(symbol));
}

template <class T>
hipError_t hipGetSymbolSize(std::size_t* size, const T& symbol) {
  return hipGetSymbolSize(size, belfry::hal::executor::symbol_of(symbol));
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t stream = nullptr);
hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes, hipStream_t stream);

/// One block a multiprocessor, and with a cap on resident blocks one multiprocessor for each.
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                        int threads, std::size_t shared_bytes);

/// Under AMD's rules, every kernel may have the most shared memory without asking.
hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value);

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes = 0, hipStream_t stream = nullptr) {
  return hipLaunchKernel(belfry::hal::executor::known_kernel(kernel), grid, block, arguments,
                         shared_bytes, stream);
}

template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                                      void** arguments, std::size_t shared_bytes,
                                      hipStream_t stream) {
  return hipLaunchCooperativeKernel(belfry::hal::executor::known_kernel(kernel), grid, block,
                                    arguments, shared_bytes, stream);
}

template <class... Parameters>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void (*kernel)(Parameters...),
                                                        int threads, std::size_t shared_bytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(
      blocks, belfry::hal::executor::known_kernel(kernel), threads, shared_bytes);
}

template <class... Parameters>
hipError_t hipFuncSetAttribute(void (*kernel)(Parameters...), hipFuncAttribute attribute,
                               int value) {
  return hipFuncSetAttribute(belfry::hal::executor::known_kernel(kernel), attribute, value);
}

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)

#define HIP_SYMBOL(name) name
