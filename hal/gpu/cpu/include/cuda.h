// The part of CUDA's driver API that programs use beside the runtime's.
#pragma once

#include <cstddef>

#include "cuda/detail/driver_types.h"
#include "cuda_runtime_api.h"

namespace belfry::hal::executor {

/// Makes a call of the runtime for the driver, whose errors cudaGetLastError does not report.
template <class Call>
CUresult for_driver(Call call) {
  const hipError_t earlier = hipGetLastError();
  const hipError_t status = call();
  static_cast<void>(hipGetLastError());
  record(earlier);
  return static_cast<CUresult>(status);
}

}  // namespace belfry::hal::executor

// NOLINTBEGIN(readability-identifier-naming)
inline namespace belfry_cpu {

inline CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = nullptr;
#define BELFRY_DRIVER_RESULT(result, value, text) \
  if (error == (result)) *name = #result;
  BELFRY_DRIVER_RESULTS(BELFRY_DRIVER_RESULT)
#undef BELFRY_DRIVER_RESULT
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

inline CUresult cuGetErrorString(CUresult error, const char** description) {
  *description = nullptr;
#define BELFRY_DRIVER_RESULT(result, value, text) \
  if (error == (result)) *description = text;
  BELFRY_DRIVER_RESULTS(BELFRY_DRIVER_RESULT)
#undef BELFRY_DRIVER_RESULT
  return *description != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

#define BELFRY_DRIVER_CALL(name, parameters, call)                  \
  inline CUresult name parameters {                                 \
    return belfry::hal::executor::for_driver([&] { return call; }); \
  }
// clang-format off
BELFRY_DRIVER_CALL(cuInit, (unsigned flags), hipInit(flags))
BELFRY_DRIVER_CALL(cuDriverGetVersion, (int* version), cudaDriverGetVersion(version))
BELFRY_DRIVER_CALL(cuDeviceGetCount, (int* count), hipGetDeviceCount(count))
BELFRY_DRIVER_CALL(cuCtxGetDevice, (CUdevice* device), hipGetDevice(device))
BELFRY_DRIVER_CALL(cuCtxSynchronize, (), hipDeviceSynchronize())
BELFRY_DRIVER_CALL(cuStreamSynchronize, (CUstream stream), hipStreamSynchronize(stream))
// clang-format on
#undef BELFRY_DRIVER_CALL

inline CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  int count = 0;
  static_cast<void>(hipGetDeviceCount(&count));
  if (device == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (ordinal < 0 || ordinal >= count) return CUDA_ERROR_INVALID_DEVICE;
  *device = ordinal;
  return CUDA_SUCCESS;
}

inline CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  if (bytes == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUresult status = cuDeviceGet(&device, device);
  if (status == CUDA_SUCCESS) static_cast<void>(hipMemGetInfo(nullptr, bytes));
  return status;
}

inline CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (value == nullptr) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *value = 1; break;
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: *value = -1; break;
    default:
      return belfry::hal::executor::for_driver([&] {
        return cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device);
      });
  }
  return cuDeviceGet(&device, device);
}

// A module holds a GPU's machine code. Programs that load one only on request still compile, and
// since none loads, no handle of a module or a function is valid.

inline CUresult cuModuleLoad(CUmodule* /*module*/, const char* /*path*/) {
  return CUDA_ERROR_NO_BINARY_FOR_GPU;
}
inline CUresult cuModuleLoadData(CUmodule* /*module*/, const void* /*image*/) {
  return CUDA_ERROR_NO_BINARY_FOR_GPU;
}
inline CUresult cuModuleUnload(CUmodule /*module*/) { return CUDA_ERROR_INVALID_HANDLE; }
inline CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/,
                                    const char* /*name*/) {
  return CUDA_ERROR_INVALID_HANDLE;
}

inline CUresult cuLaunchKernel(CUfunction /*function*/, unsigned /*grid_x*/, unsigned /*grid_y*/,
                               unsigned /*grid_z*/, unsigned /*block_x*/, unsigned /*block_y*/,
                               unsigned /*block_z*/, unsigned /*shared_bytes*/, CUstream /*stream*/,
                               void** /*arguments*/, void** /*extra*/) {
  return CUDA_ERROR_INVALID_HANDLE;
}

inline CUresult cuLaunchCooperativeKernel(CUfunction /*function*/, unsigned /*grid_x*/,
                                          unsigned /*grid_y*/, unsigned /*grid_z*/,
                                          unsigned /*block_x*/, unsigned /*block_y*/,
                                          unsigned /*block_z*/, unsigned /*shared_bytes*/,
                                          CUstream /*stream*/, void** /*arguments*/) {
  return CUDA_ERROR_INVALID_HANDLE;
}

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
