// The types and constants of CUDA's driver API, with CUDA's values, and its virtual memory.
#pragma once

#include <cstddef>

#include "../../hip/detail/api_types.h"
#include "../../hip/detail/virtual_memory_api.h"

#define CUDA_VERSION 13000

// NOLINTBEGIN(readability-identifier-naming)
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUstream = hipStream_t;
using CUevent = hipEvent_t;
using CUmodule = struct CUmod_st*;
using CUfunction = struct CUfunc_st*;
using CUmemGenericAllocationHandle = unsigned long long;

// Virtual memory has HIP's types.
using CUmemLocation = hipMemLocation;
using CUmemAllocationProp = hipMemAllocationProp;
using CUmemAccessDesc = hipMemAccessDesc;

using CUmemAllocationType = hipMemAllocationType;
constexpr auto CU_MEM_ALLOCATION_TYPE_INVALID = hipMemAllocationTypeInvalid;
constexpr auto CU_MEM_ALLOCATION_TYPE_PINNED = hipMemAllocationTypePinned;

using CUmemAllocationHandleType = hipMemAllocationHandleType;
constexpr auto CU_MEM_HANDLE_TYPE_NONE = hipMemHandleTypeNone;
constexpr auto CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = hipMemHandleTypePosixFileDescriptor;
constexpr auto CU_MEM_HANDLE_TYPE_FABRIC = CUmemAllocationHandleType{8};

using CUmemLocationType = hipMemLocationType;
constexpr auto CU_MEM_LOCATION_TYPE_INVALID = hipMemLocationTypeInvalid;
constexpr auto CU_MEM_LOCATION_TYPE_DEVICE = hipMemLocationTypeDevice;
constexpr auto CU_MEM_LOCATION_TYPE_HOST = hipMemLocationTypeHost;
constexpr auto CU_MEM_LOCATION_TYPE_HOST_NUMA = CUmemLocationType{3};

using CUmemAccess_flags = hipMemAccessFlags;
constexpr auto CU_MEM_ACCESS_FLAGS_PROT_NONE = hipMemAccessFlagsProtNone;
constexpr auto CU_MEM_ACCESS_FLAGS_PROT_READ = hipMemAccessFlagsProtRead;
constexpr auto CU_MEM_ACCESS_FLAGS_PROT_READWRITE = hipMemAccessFlagsProtReadWrite;

using CUmemAllocationGranularity_flags = hipMemAllocationGranularity_flags;
constexpr auto CU_MEM_ALLOC_GRANULARITY_MINIMUM = hipMemAllocationGranularityMinimum;
constexpr auto CU_MEM_ALLOC_GRANULARITY_RECOMMENDED = hipMemAllocationGranularityRecommended;

/// X(name, value, text). The runtime's errors have the same values.
#define BELFRY_DRIVER_RESULTS(X)                                               \
  X(CUDA_SUCCESS, 0, "no error")                                               \
  X(CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                           \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                              \
  X(CUDA_ERROR_NOT_INITIALIZED, 3, "not initialised")                          \
  X(CUDA_ERROR_NO_DEVICE, 100, "no device")                                    \
  X(CUDA_ERROR_INVALID_DEVICE, 101, "no such device")                          \
  X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209,                                         \
    "the CPU executor loads no modules; compile the kernels into the program") \
  X(CUDA_ERROR_INVALID_HANDLE, 400, "invalid handle")                          \
  X(CUDA_ERROR_LAUNCH_FAILED, 719, "a kernel failed")                          \
  X(CUDA_ERROR_NOT_SUPPORTED, 801, "the CPU executor does not support this")   \
  X(CUDA_ERROR_UNKNOWN, 999, "unknown error")

inline namespace belfry_cpu {

enum CUresult : int {
#define BELFRY_DRIVER_RESULT(name, value, text) name = (value),
  BELFRY_DRIVER_RESULTS(BELFRY_DRIVER_RESULT)
#undef BELFRY_DRIVER_RESULT
};

/// The runtime's attributes have the same values.
enum CUdevice_attribute : int {
  CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
  CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
  CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
  CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
  CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED = 128,
  CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID = 134,
};

CUresult cuMemGetAllocationGranularity(std::size_t* granularity,
                                       const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags which);
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags);
CUresult cuMemRelease(CUmemGenericAllocationHandle handle);
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address);
CUresult cuMemAddressReserve(CUdeviceptr* pointer, std::size_t size, std::size_t alignment,
                             CUdeviceptr hint, unsigned long long flags);
CUresult cuMemAddressFree(CUdeviceptr pointer, std::size_t size);
CUresult cuMemMap(CUdeviceptr pointer, std::size_t size, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags);
CUresult cuMemUnmap(CUdeviceptr pointer, std::size_t size);
CUresult cuMemSetAccess(CUdeviceptr pointer, std::size_t size, const CUmemAccessDesc* rights,
                        std::size_t count);

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
