// The types and constants of CUDA's runtime API. Most are HIP's under another name.
#pragma once

#include <cstddef>

#include "../../hip/detail/api_types.h"
#include "../../hip/detail/graph_api.h"

#define CUDART_VERSION 13000
#define CUDART_CB

namespace belfry::hal::executor {

/// hipErrorLaunchFailure once a kernel has failed under NVIDIA's rules, or else hipSuccess.
hipError_t lasting_error();

}  // namespace belfry::hal::executor

/// After a kernel has failed, a call that needs the GPU does nothing and gives that failure.
#define BELFRY_UNLESS_FAILED(...) \
  (::belfry::hal::executor::lasting_error() != hipSuccess ? hipErrorLaunchFailure : __VA_ARGS__)

// NOLINTBEGIN(readability-identifier-naming)
/// X(CUDA's name, HIP's name)
#define BELFRY_CUDA_ERRORS(X)                                                  \
  X(cudaErrorInvalidValue, hipErrorInvalidValue)                               \
  X(cudaErrorMemoryAllocation, hipErrorMemoryAllocation)                       \
  X(cudaErrorInitializationError, hipErrorNotInitialized)                      \
  X(cudaErrorInvalidConfiguration, hipErrorInvalidConfiguration)               \
  X(cudaErrorInvalidSymbol, hipErrorInvalidSymbol)                             \
  X(cudaErrorInvalidMemcpyDirection, hipErrorInvalidMemcpyDirection)           \
  X(cudaErrorInvalidDeviceFunction, hipErrorInvalidDeviceFunction)             \
  X(cudaErrorNoDevice, hipErrorNoDevice)                                       \
  X(cudaErrorInvalidDevice, hipErrorInvalidDevice)                             \
  X(cudaErrorDeviceUninitialized, hipErrorInvalidContext)                      \
  X(cudaErrorInvalidResourceHandle, hipErrorInvalidResourceHandle)             \
  X(cudaErrorIllegalState, hipErrorIllegalState)                               \
  X(cudaErrorNotReady, hipErrorNotReady)                                       \
  X(cudaErrorPeerAccessAlreadyEnabled, hipErrorPeerAccessAlreadyEnabled)       \
  X(cudaErrorPeerAccessNotEnabled, hipErrorPeerAccessNotEnabled)               \
  X(cudaErrorHostMemoryAlreadyRegistered, hipErrorHostMemoryAlreadyRegistered) \
  X(cudaErrorHostMemoryNotRegistered, hipErrorHostMemoryNotRegistered)         \
  X(cudaErrorLaunchFailure, hipErrorLaunchFailure)                             \
  X(cudaErrorCooperativeLaunchTooLarge, hipErrorCooperativeLaunchTooLarge)     \
  X(cudaErrorNotSupported, hipErrorNotSupported)                               \
  X(cudaErrorStreamCaptureUnsupported, hipErrorStreamCaptureUnsupported)       \
  X(cudaErrorStreamCaptureInvalidated, hipErrorStreamCaptureInvalidated)       \
  X(cudaErrorStreamCaptureMerge, hipErrorStreamCaptureMerge)                   \
  X(cudaErrorStreamCaptureUnmatched, hipErrorStreamCaptureUnmatched)           \
  X(cudaErrorStreamCaptureUnjoined, hipErrorStreamCaptureUnjoined)             \
  X(cudaErrorStreamCaptureIsolation, hipErrorStreamCaptureIsolation)           \
  X(cudaErrorStreamCaptureImplicit, hipErrorStreamCaptureImplicit)             \
  X(cudaErrorCapturedEvent, hipErrorCapturedEvent)                             \
  X(cudaErrorStreamCaptureWrongThread, hipErrorStreamCaptureWrongThread)       \
  X(cudaErrorUnknown, hipErrorUnknown)

/// X(CUDA's name, its value, HIP's name)
#define BELFRY_CUDA_ATTRIBUTES(X)                                                              \
  X(cudaDevAttrMaxThreadsPerBlock, 1, hipDeviceAttributeMaxThreadsPerBlock)                    \
  X(cudaDevAttrMaxBlockDimX, 2, hipDeviceAttributeMaxBlockDimX)                                \
  X(cudaDevAttrMaxBlockDimY, 3, hipDeviceAttributeMaxBlockDimY)                                \
  X(cudaDevAttrMaxBlockDimZ, 4, hipDeviceAttributeMaxBlockDimZ)                                \
  X(cudaDevAttrMaxGridDimX, 5, hipDeviceAttributeMaxGridDimX)                                  \
  X(cudaDevAttrMaxGridDimY, 6, hipDeviceAttributeMaxGridDimY)                                  \
  X(cudaDevAttrMaxGridDimZ, 7, hipDeviceAttributeMaxGridDimZ)                                  \
  X(cudaDevAttrMaxSharedMemoryPerBlock, 8, hipDeviceAttributeMaxSharedMemoryPerBlock)          \
  X(cudaDevAttrWarpSize, 10, hipDeviceAttributeWarpSize)                                       \
  X(cudaDevAttrClockRate, 13, hipDeviceAttributeClockRate)                                     \
  X(cudaDevAttrMultiProcessorCount, 16, hipDeviceAttributeMultiprocessorCount)                 \
  X(cudaDevAttrCanMapHostMemory, 19, hipDeviceAttributeCanMapHostMemory)                       \
  X(cudaDevAttrConcurrentKernels, 31, hipDeviceAttributeConcurrentKernels)                     \
  X(cudaDevAttrPciBusId, 33, hipDeviceAttributePciBusId)                                       \
  X(cudaDevAttrPciDeviceId, 34, hipDeviceAttributePciDeviceId)                                 \
  X(cudaDevAttrMaxThreadsPerMultiProcessor, 39, hipDeviceAttributeMaxThreadsPerMultiProcessor) \
  X(cudaDevAttrUnifiedAddressing, 41, hipDeviceAttributeUnifiedAddressing)                     \
  X(cudaDevAttrComputeCapabilityMajor, 75, hipDeviceAttributeComputeCapabilityMajor)           \
  X(cudaDevAttrComputeCapabilityMinor, 76, hipDeviceAttributeComputeCapabilityMinor)           \
  X(cudaDevAttrManagedMemory, 83, hipDeviceAttributeManagedMemory)                             \
  X(cudaDevAttrHostNativeAtomicSupported, 86, hipDeviceAttributeHostNativeAtomicSupported)     \
  X(cudaDevAttrPageableMemoryAccess, 88, hipDeviceAttributePageableMemoryAccess)               \
  X(cudaDevAttrConcurrentManagedAccess, 89, hipDeviceAttributeConcurrentManagedAccess)         \
  X(cudaDevAttrCanUseHostPointerForRegisteredMem, 91,                                          \
    hipDeviceAttributeCanUseHostPointerForRegisteredMem)                                       \
  X(cudaDevAttrCooperativeLaunch, 95, hipDeviceAttributeCooperativeLaunch)

#define cudaStreamLegacy (static_cast<cudaStream_t>(nullptr))
#define cudaStreamPerThread hipStreamPerThread

inline namespace belfry_cpu {

using cudaError_t = hipError_t;
using cudaStream_t = hipStream_t;
using cudaEvent_t = hipEvent_t;
using cudaHostFn_t = hipHostFn_t;
using cudaMemcpyKind = hipMemcpyKind;
using cudaMemoryType = hipMemoryType;
using cudaFuncAttribute = hipFuncAttribute;
using cudaIpcMemHandle_t = hipIpcMemHandle_t;
using cudaGraph_t = hipGraph_t;
using cudaGraphNode_t = hipGraphNode_t;
using cudaGraphExec_t = hipGraphExec_t;
using cudaStreamCaptureMode = hipStreamCaptureMode;
using cudaStreamCaptureStatus = hipStreamCaptureStatus;
using cudaGraphNodeType = hipGraphNodeType;
using cudaGraphInstantiateFlags = hipGraphInstantiateFlags;
using cudaHostNodeParams = hipHostNodeParams;
using cudaError = hipError_t;

#define BELFRY_CUDA_ERROR(cuda, hip) inline constexpr cudaError_t cuda = hip;
BELFRY_CUDA_ERRORS(BELFRY_CUDA_ERROR)
#undef BELFRY_CUDA_ERROR

inline constexpr auto cudaSuccess = hipSuccess;
inline constexpr auto cudaMemcpyHostToHost = hipMemcpyHostToHost;
inline constexpr auto cudaMemcpyHostToDevice = hipMemcpyHostToDevice;
inline constexpr auto cudaMemcpyDeviceToHost = hipMemcpyDeviceToHost;
inline constexpr auto cudaMemcpyDeviceToDevice = hipMemcpyDeviceToDevice;
inline constexpr auto cudaMemcpyDefault = hipMemcpyDefault;
inline constexpr auto cudaMemoryTypeUnregistered = hipMemoryTypeUnregistered;
inline constexpr auto cudaMemoryTypeHost = hipMemoryTypeHost;
inline constexpr auto cudaMemoryTypeDevice = hipMemoryTypeDevice;
inline constexpr auto cudaMemoryTypeManaged = hipMemoryTypeManaged;
inline constexpr auto cudaFuncAttributeMaxDynamicSharedMemorySize =
    hipFuncAttributeMaxDynamicSharedMemorySize;
inline constexpr auto cudaFuncAttributePreferredSharedMemoryCarveout =
    hipFuncAttributePreferredSharedMemoryCarveout;
inline constexpr auto cudaStreamDefault = hipStreamDefault;
inline constexpr auto cudaStreamNonBlocking = hipStreamNonBlocking;
inline constexpr auto cudaEventDefault = hipEventDefault;
inline constexpr auto cudaEventBlockingSync = hipEventBlockingSync;
inline constexpr auto cudaEventDisableTiming = hipEventDisableTiming;
inline constexpr auto cudaMemAttachGlobal = hipMemAttachGlobal;
inline constexpr auto cudaMemAttachHost = hipMemAttachHost;
inline constexpr auto cudaHostAllocDefault = hipHostMallocDefault;
inline constexpr auto cudaHostAllocPortable = hipHostMallocPortable;
inline constexpr auto cudaHostAllocMapped = hipHostMallocMapped;
inline constexpr auto cudaHostAllocWriteCombined = hipHostMallocWriteCombined;
inline constexpr auto cudaHostRegisterDefault = hipHostRegisterDefault;
inline constexpr auto cudaHostRegisterPortable = hipHostRegisterPortable;
inline constexpr auto cudaHostRegisterMapped = hipHostRegisterMapped;
inline constexpr auto cudaHostRegisterIoMemory = hipHostRegisterIoMemory;
inline constexpr auto cudaIpcMemLazyEnablePeerAccess = hipIpcMemLazyEnablePeerAccess;
inline constexpr auto cudaStreamCaptureModeGlobal = hipStreamCaptureModeGlobal;
inline constexpr auto cudaStreamCaptureModeThreadLocal = hipStreamCaptureModeThreadLocal;
inline constexpr auto cudaStreamCaptureModeRelaxed = hipStreamCaptureModeRelaxed;
inline constexpr auto cudaStreamCaptureStatusNone = hipStreamCaptureStatusNone;
inline constexpr auto cudaStreamCaptureStatusActive = hipStreamCaptureStatusActive;
inline constexpr auto cudaStreamCaptureStatusInvalidated = hipStreamCaptureStatusInvalidated;
inline constexpr auto cudaGraphNodeTypeKernel = hipGraphNodeTypeKernel;
inline constexpr auto cudaGraphNodeTypeMemcpy = hipGraphNodeTypeMemcpy;
inline constexpr auto cudaGraphNodeTypeMemset = hipGraphNodeTypeMemset;
inline constexpr auto cudaGraphNodeTypeHost = hipGraphNodeTypeHost;
inline constexpr auto cudaGraphNodeTypeEmpty = hipGraphNodeTypeEmpty;
inline constexpr auto cudaGraphInstantiateFlagAutoFreeOnLaunch =
    hipGraphInstantiateFlagAutoFreeOnLaunch;
inline constexpr auto cudaGraphInstantiateFlagUseNodePriority =
    hipGraphInstantiateFlagUseNodePriority;

inline constexpr unsigned cudaDeviceScheduleAuto = 0;
inline constexpr unsigned cudaDeviceScheduleSpin = 1;
inline constexpr unsigned cudaDeviceScheduleYield = 2;
inline constexpr unsigned cudaDeviceScheduleBlockingSync = 4;
inline constexpr unsigned cudaDeviceMapHost = 8;

enum cudaDeviceAttr : int {
#define BELFRY_CUDA_ATTRIBUTE(cuda, value, hip) cuda = (value),
  BELFRY_CUDA_ATTRIBUTES(BELFRY_CUDA_ATTRIBUTE)
#undef BELFRY_CUDA_ATTRIBUTE
      cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};

struct cudaDeviceProp : hipDeviceProp_t {
  std::size_t sharedMemPerBlockOptin;
  int unifiedAddressing;
};

struct cudaPointerAttributes : hipPointerAttribute_t {};

// The members of these two are in another order than HIP's.

struct cudaKernelNodeParams {
  void* func;
  dim3 gridDim;
  dim3 blockDim;
  unsigned sharedMemBytes;
  void** kernelParams;
  void** extra;
};

struct cudaMemsetParams {
  void* dst;
  std::size_t pitch;
  unsigned value;
  unsigned elementSize;
  std::size_t width;
  std::size_t height;
};

}  // namespace belfry_cpu
// NOLINTEND(readability-identifier-naming)

namespace belfry::hal::executor {

/// The dynamic shared memory that a kernel can ask for.
inline constexpr std::size_t most_cuda_shared_bytes = std::size_t{227} << 10;

}  // namespace belfry::hal::executor
