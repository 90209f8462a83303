// HIP's virtual memory. The constants have the values of CUDA's, whose calls do the work.
#pragma once

#include <cstddef>

#include "api_types.h"

// NOLINTBEGIN(readability-identifier-naming)
using hipMemGenericAllocationHandle_t = struct ihipMemGenericAllocationHandle*;

inline namespace belfry_cpu {

enum hipMemAllocationType : int { hipMemAllocationTypeInvalid, hipMemAllocationTypePinned };
enum hipMemAllocationHandleType : int { hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor };

enum hipMemLocationType : int {
  hipMemLocationTypeInvalid,
  hipMemLocationTypeDevice,
  hipMemLocationTypeHost,
};

enum hipMemAccessFlags : int {
  hipMemAccessFlagsProtNone = 0,
  hipMemAccessFlagsProtRead = 1,
  hipMemAccessFlagsProtReadWrite = 3,
};

enum hipMemAllocationGranularity_flags : int {
  hipMemAllocationGranularityMinimum,
  hipMemAllocationGranularityRecommended,
};

struct hipMemLocation {
  hipMemLocationType type;
  int id;
};

struct hipMemAllocationProp {
  hipMemAllocationType type;
  union {
    hipMemAllocationHandleType requestedHandleType;  ///< The name before ROCm 7.
    hipMemAllocationHandleType requestedHandleTypes;
  };
  hipMemLocation location;
  void* win32HandleMetaData;
  struct {
    unsigned char compressionType;
    unsigned char gpuDirectRDMACapable;
    unsigned short usage;
  } allocFlags;
};

struct hipMemAccessDesc {
  hipMemLocation location;
  hipMemAccessFlags flags;
};

hipError_t hipMemGetAllocationGranularity(std::size_t* granularity,
                                          const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags which);
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, std::size_t size,
                        const hipMemAllocationProp* properties, unsigned long long flags);
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle);
hipError_t hipMemAddressReserve(void** pointer, std::size_t size, std::size_t alignment, void* hint,
                                unsigned long long flags);
hipError_t hipMemAddressFree(void* pointer, std::size_t size);
hipError_t hipMemMap(void* pointer, std::size_t size, std::size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags);
hipError_t hipMemUnmap(void* pointer, std::size_t size);
hipError_t hipMemSetAccess(void* pointer, std::size_t size, const hipMemAccessDesc* rights,
                           std::size_t count);

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)
