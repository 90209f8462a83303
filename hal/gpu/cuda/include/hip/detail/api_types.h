// The types and constants of HIP's host API, as CUDA's.
#pragma once

#include <cuda_runtime.h>

using hipError_t = cudaError_t;
using hipStream_t = cudaStream_t;
using hipEvent_t = cudaEvent_t;
using hipHostFn_t = cudaHostFn_t;
using hipMemcpyKind = cudaMemcpyKind;
using hipMemoryType = cudaMemoryType;
using hipFuncAttribute = cudaFuncAttribute;
using hipIpcMemHandle_t = cudaIpcMemHandle_t;
using hipPointerAttribute_t = cudaPointerAttributes;

inline constexpr auto hipSuccess = cudaSuccess;
inline constexpr auto hipErrorInvalidValue = cudaErrorInvalidValue;
inline constexpr auto hipErrorOutOfMemory = cudaErrorMemoryAllocation;
inline constexpr auto hipErrorMemoryAllocation = cudaErrorMemoryAllocation;
inline constexpr auto hipErrorNotInitialized = cudaErrorInitializationError;
inline constexpr auto hipErrorInvalidConfiguration = cudaErrorInvalidConfiguration;
inline constexpr auto hipErrorInvalidMemcpyDirection = cudaErrorInvalidMemcpyDirection;
inline constexpr auto hipErrorNoDevice = cudaErrorNoDevice;
inline constexpr auto hipErrorInvalidDevice = cudaErrorInvalidDevice;
inline constexpr auto hipErrorInvalidHandle = cudaErrorInvalidResourceHandle;
inline constexpr auto hipErrorInvalidResourceHandle = cudaErrorInvalidResourceHandle;
inline constexpr auto hipErrorNotReady = cudaErrorNotReady;
inline constexpr auto hipErrorPeerAccessAlreadyEnabled = cudaErrorPeerAccessAlreadyEnabled;
inline constexpr auto hipErrorHostMemoryAlreadyRegistered = cudaErrorHostMemoryAlreadyRegistered;
inline constexpr auto hipErrorHostMemoryNotRegistered = cudaErrorHostMemoryNotRegistered;
inline constexpr auto hipErrorLaunchFailure = cudaErrorLaunchFailure;
inline constexpr auto hipErrorCooperativeLaunchTooLarge = cudaErrorCooperativeLaunchTooLarge;
inline constexpr auto hipErrorNotSupported = cudaErrorNotSupported;
inline constexpr auto hipErrorInvalidSymbol = cudaErrorInvalidSymbol;
inline constexpr auto hipErrorInvalidDeviceFunction = cudaErrorInvalidDeviceFunction;
inline constexpr auto hipErrorInvalidContext = cudaErrorDeviceUninitialized;
inline constexpr auto hipErrorIllegalState = cudaErrorIllegalState;
inline constexpr auto hipErrorPeerAccessNotEnabled = cudaErrorPeerAccessNotEnabled;
inline constexpr auto hipErrorStreamCaptureUnsupported = cudaErrorStreamCaptureUnsupported;
inline constexpr auto hipErrorStreamCaptureInvalidated = cudaErrorStreamCaptureInvalidated;
inline constexpr auto hipErrorStreamCaptureMerge = cudaErrorStreamCaptureMerge;
inline constexpr auto hipErrorStreamCaptureUnmatched = cudaErrorStreamCaptureUnmatched;
inline constexpr auto hipErrorStreamCaptureUnjoined = cudaErrorStreamCaptureUnjoined;
inline constexpr auto hipErrorStreamCaptureIsolation = cudaErrorStreamCaptureIsolation;
inline constexpr auto hipErrorStreamCaptureImplicit = cudaErrorStreamCaptureImplicit;
inline constexpr auto hipErrorCapturedEvent = cudaErrorCapturedEvent;
inline constexpr auto hipErrorStreamCaptureWrongThread = cudaErrorStreamCaptureWrongThread;
inline constexpr auto hipErrorUnknown = cudaErrorUnknown;

inline constexpr auto hipMemcpyHostToHost = cudaMemcpyHostToHost;
inline constexpr auto hipMemcpyHostToDevice = cudaMemcpyHostToDevice;
inline constexpr auto hipMemcpyDeviceToHost = cudaMemcpyDeviceToHost;
inline constexpr auto hipMemcpyDeviceToDevice = cudaMemcpyDeviceToDevice;
inline constexpr auto hipMemcpyDefault = cudaMemcpyDefault;
inline constexpr auto hipMemoryTypeUnregistered = cudaMemoryTypeUnregistered;
inline constexpr auto hipMemoryTypeHost = cudaMemoryTypeHost;
inline constexpr auto hipMemoryTypeDevice = cudaMemoryTypeDevice;
inline constexpr auto hipMemoryTypeManaged = cudaMemoryTypeManaged;
inline constexpr auto hipFuncAttributeMaxDynamicSharedMemorySize =
    cudaFuncAttributeMaxDynamicSharedMemorySize;
inline constexpr auto hipFuncAttributePreferredSharedMemoryCarveout =
    cudaFuncAttributePreferredSharedMemoryCarveout;

inline constexpr unsigned hipStreamDefault = cudaStreamDefault;
inline constexpr unsigned hipStreamNonBlocking = cudaStreamNonBlocking;
inline constexpr unsigned hipEventDefault = cudaEventDefault;
inline constexpr unsigned hipEventBlockingSync = cudaEventBlockingSync;
inline constexpr unsigned hipEventDisableTiming = cudaEventDisableTiming;
inline constexpr unsigned hipMemAttachGlobal = cudaMemAttachGlobal;
inline constexpr unsigned hipMemAttachHost = cudaMemAttachHost;
inline constexpr unsigned hipHostMallocDefault = cudaHostAllocDefault;
inline constexpr unsigned hipHostMallocPortable = cudaHostAllocPortable;
inline constexpr unsigned hipHostMallocMapped = cudaHostAllocMapped;
inline constexpr unsigned hipHostMallocWriteCombined = cudaHostAllocWriteCombined;
inline constexpr unsigned hipHostRegisterDefault = cudaHostRegisterDefault;
inline constexpr unsigned hipHostRegisterPortable = cudaHostRegisterPortable;
inline constexpr unsigned hipHostRegisterMapped = cudaHostRegisterMapped;
inline constexpr unsigned hipHostRegisterIoMemory = cudaHostRegisterIoMemory;
inline constexpr unsigned hipIpcMemLazyEnablePeerAccess = cudaIpcMemLazyEnablePeerAccess;

#define hipStreamPerThread cudaStreamPerThread

// CUDA has one kind of pinned memory and one kind of device memory.
inline constexpr unsigned hipHostMallocCoherent = 0;
inline constexpr unsigned hipHostMallocNonCoherent = 0;
inline constexpr unsigned hipDeviceMallocDefault = 0;
inline constexpr unsigned hipDeviceMallocFinegrained = 1;
inline constexpr unsigned hipDeviceMallocUncached = 3;

enum hipDeviceAttribute_t : int {
  hipDeviceAttributeCanMapHostMemory = cudaDevAttrCanMapHostMemory,
  hipDeviceAttributeCanUseHostPointerForRegisteredMem =
      cudaDevAttrCanUseHostPointerForRegisteredMem,
  hipDeviceAttributeClockRate = cudaDevAttrClockRate,
  hipDeviceAttributeComputeCapabilityMajor = cudaDevAttrComputeCapabilityMajor,
  hipDeviceAttributeComputeCapabilityMinor = cudaDevAttrComputeCapabilityMinor,
  hipDeviceAttributeConcurrentKernels = cudaDevAttrConcurrentKernels,
  hipDeviceAttributeConcurrentManagedAccess = cudaDevAttrConcurrentManagedAccess,
  hipDeviceAttributeCooperativeLaunch = cudaDevAttrCooperativeLaunch,
  hipDeviceAttributeHostNativeAtomicSupported = cudaDevAttrHostNativeAtomicSupported,
  hipDeviceAttributeManagedMemory = cudaDevAttrManagedMemory,
  hipDeviceAttributeMaxBlockDimX = cudaDevAttrMaxBlockDimX,
  hipDeviceAttributeMaxBlockDimY = cudaDevAttrMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ = cudaDevAttrMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX = cudaDevAttrMaxGridDimX,
  hipDeviceAttributeMaxGridDimY = cudaDevAttrMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ = cudaDevAttrMaxGridDimZ,
  hipDeviceAttributeMaxSharedMemoryPerBlock = cudaDevAttrMaxSharedMemoryPerBlock,
  hipDeviceAttributeMaxThreadsPerBlock = cudaDevAttrMaxThreadsPerBlock,
  hipDeviceAttributeMaxThreadsPerMultiProcessor = cudaDevAttrMaxThreadsPerMultiProcessor,
  hipDeviceAttributeMultiprocessorCount = cudaDevAttrMultiProcessorCount,
  hipDeviceAttributePageableMemoryAccess = cudaDevAttrPageableMemoryAccess,
  hipDeviceAttributePciBusId = cudaDevAttrPciBusId,
  hipDeviceAttributePciDeviceId = cudaDevAttrPciDeviceId,
  hipDeviceAttributeUnifiedAddressing = cudaDevAttrUnifiedAddressing,
  hipDeviceAttributeWarpSize = cudaDevAttrWarpSize,
  // CUDA lacks these. The first is answered here, and asking for the others is an error.
  hipDeviceAttributeWallClockRate = 0x10000,
  hipDeviceAttributeHdpMemFlushCntl,
  hipDeviceAttributeHdpRegFlushCntl,
};

inline namespace belfry_cuda {

struct hipDeviceProp_t : cudaDeviceProp {
  char gcnArchName[256];
  int clockRate;
};

}  // namespace belfry_cuda
