// HIP's device and error calls.

#include <unistd.h>

#include <cstring>
#include <utility>

#include "hal/gpu/cpu/include/cuda/detail/runtime_types.h"
#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/nvidia.hpp"

using namespace belfry::hal::executor;

namespace {

// What kernels that size their grid by the device are told when no cap is set.
constexpr int usual_multiprocessors = 8;

bool exists(int device) { return device >= 0 && device < device_count; }

std::size_t bytes_in(int pages_name) {
  return static_cast<std::size_t>(sysconf(pages_name) * sysconf(_SC_PAGESIZE));
}

hipDeviceProp_t properties_of(int device) {
  const Options& options = this_machine().options;
  constexpr int threads = most_threads_in_block;
  return {
      .name = "Belfry CPU executor",
      .gcnArchName = "cpu",
      .totalGlobalMem = bytes_in(_SC_PHYS_PAGES),
      .sharedMemPerBlock = acts_as_nvidia() ? nvidia_shared_bytes : most_dynamic_shared_bytes,
      .warpSize = lanes_in_wave(options),
      .maxThreadsPerBlock = threads,
      .maxThreadsDim = {threads, threads, acts_as_nvidia() ? nvidia_deepest_block : threads},
      .maxGridSize = {widest_grid, tallest_grid, tallest_grid},
      .maxThreadsPerMultiProcessor = threads,
      .multiProcessorCount =
          options.resident_blocks > 0 ? options.resident_blocks : usual_multiprocessors,
      .clockRate = 1'000'000,  // In kHz: clock64() counts nanoseconds.
      .major = 9,
      .minor = 0,
      .pciDomainID = 0,
      .pciBusID = device,
      .pciDeviceID = 0,
      .canMapHostMemory = 1,
      .concurrentKernels = 1,
      .cooperativeLaunch = 1,
      .managedMemory = 1,
  };
}

template <class T>
hipError_t give(T* destination, T value) {
  if (destination == nullptr) return record(hipErrorInvalidValue);
  *destination = value;
  return hipSuccess;
}

hipError_t change_peer_access(int peer, bool enabled) {
  Machine::State& machine = this_machine();
  const int device = machine.host_thread().device;
  if (!exists(peer) || peer == device) return hipErrorInvalidDevice;
  if (machine.set_peer_access(device, peer, enabled)) return hipSuccess;
  return enabled ? hipErrorPeerAccessAlreadyEnabled : hipErrorPeerAccessNotEnabled;
}

struct ErrorText {
  const char* name;
  const char* text;
};

ErrorText describe(hipError_t error) {
  switch (error) {
    case hipSuccess: return {"hipSuccess", "no error"};
    case hipErrorInvalidValue: return {"hipErrorInvalidValue", "invalid argument"};
    case hipErrorOutOfMemory: return {"hipErrorOutOfMemory", "out of memory"};
    case hipErrorNotInitialized: return {"hipErrorNotInitialized", "not initialised"};
    case hipErrorInvalidConfiguration:
      return {"hipErrorInvalidConfiguration", "invalid grid or block size"};
    case hipErrorInvalidMemcpyDirection:
      return {"hipErrorInvalidMemcpyDirection", "invalid copy direction"};
    case hipErrorNoDevice: return {"hipErrorNoDevice", "no device"};
    case hipErrorInvalidDevice: return {"hipErrorInvalidDevice", "no such device"};
    case hipErrorInvalidContext:
      return {"hipErrorInvalidContext", "a process cannot open its own IPC handle"};
    case hipErrorInvalidHandle: return {"hipErrorInvalidHandle", "invalid handle"};
    case hipErrorNotReady: return {"hipErrorNotReady", "work is still running"};
    case hipErrorPeerAccessAlreadyEnabled:
      return {"hipErrorPeerAccessAlreadyEnabled", "peer access is already enabled"};
    case hipErrorHostMemoryAlreadyRegistered:
      return {"hipErrorHostMemoryAlreadyRegistered", "the memory is already registered"};
    case hipErrorHostMemoryNotRegistered:
      return {"hipErrorHostMemoryNotRegistered", "the memory is not registered"};
    case hipErrorLaunchFailure: return {"hipErrorLaunchFailure", "a kernel failed"};
    case hipErrorCooperativeLaunchTooLarge:
      return {"hipErrorCooperativeLaunchTooLarge", "more blocks than can be resident at once"};
    case hipErrorNotSupported: return {"hipErrorNotSupported", "not supported"};
    case hipErrorInvalidSymbol:
      return {"hipErrorInvalidSymbol",
              "not a device variable; pass the variable, or its address as a const void*"};
    case hipErrorInvalidDeviceFunction:
      return {"hipErrorInvalidDeviceFunction",
              "not the address of a kernel that belfry cc compiled"};
    case hipErrorIllegalState:
      return {"hipErrorIllegalState", "the stream is not in the state that the call needs"};
    case hipErrorPeerAccessNotEnabled:
      return {"hipErrorPeerAccessNotEnabled", "peer access is not enabled"};
    case hipErrorStreamCaptureUnsupported:
      return {"hipErrorStreamCaptureUnsupported", "not permitted during a stream capture"};
    case hipErrorStreamCaptureInvalidated:
      return {"hipErrorStreamCaptureInvalidated", "an earlier error has spoilt the capture"};
    case hipErrorStreamCaptureMerge:
      return {"hipErrorStreamCaptureMerge", "two captures would be merged"};
    case hipErrorStreamCaptureUnmatched:
      return {"hipErrorStreamCaptureUnmatched", "the capture did not begin on this stream"};
    case hipErrorStreamCaptureUnjoined:
      return {"hipErrorStreamCaptureUnjoined",
              "a stream of the capture was not joined to the one that began it"};
    case hipErrorStreamCaptureIsolation:
      return {"hipErrorStreamCaptureIsolation", "a capture would depend on work outside it"};
    case hipErrorStreamCaptureImplicit:
      return {"hipErrorStreamCaptureImplicit", "the null stream would depend on a capture"};
    case hipErrorCapturedEvent:
      return {"hipErrorCapturedEvent", "the event was last recorded in a capture"};
    case hipErrorStreamCaptureWrongThread:
      return {"hipErrorStreamCaptureWrongThread", "another thread began the capture"};
    case hipErrorUnknown: break;
  }
  return {"hipErrorUnknown", "unknown error"};
}

}  // namespace

hipError_t belfry::hal::executor::lasting_error() {
  return this_machine().lost ? hipErrorLaunchFailure : hipSuccess;
}

inline namespace belfry_cpu {

const char* hipGetErrorName(hipError_t error) { return describe(error).name; }
const char* hipGetErrorString(hipError_t error) { return describe(error).text; }

hipError_t hipPeekAtLastError() { return this_machine().host_thread().last_error; }

hipError_t hipGetLastError() {
  return std::exchange(this_machine().host_thread().last_error, hipSuccess);
}

hipError_t hipInit(unsigned flags) {
  return record(flags == 0 ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipGetDeviceCount(int* count) { return give(count, device_count); }
hipError_t hipGetDevice(int* device) { return give(device, this_machine().host_thread().device); }

hipError_t hipSetDevice(int device) {
  if (!exists(device)) return record(hipErrorInvalidDevice);
  this_machine().host_thread().device = device;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return exists(device) ? give(properties, properties_of(device)) : record(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  if (!exists(device)) return record(hipErrorInvalidDevice);
  if (value == nullptr) return record(hipErrorInvalidValue);
  const hipDeviceProp_t properties = properties_of(device);
  switch (attribute) {
    case hipDeviceAttributeWarpSize: return give(value, properties.warpSize);
    case hipDeviceAttributeMaxThreadsPerBlock:
    case hipDeviceAttributeMaxThreadsPerMultiProcessor:
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY: return give(value, properties.maxThreadsPerBlock);
    case hipDeviceAttributeMaxBlockDimZ: return give(value, properties.maxThreadsDim[2]);
    case hipDeviceAttributeMaxGridDimX: return give(value, widest_grid);
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: return give(value, tallest_grid);
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
      return give(value, static_cast<int>(properties.sharedMemPerBlock));
    case hipDeviceAttributeMultiprocessorCount: return give(value, properties.multiProcessorCount);
    case hipDeviceAttributeClockRate: return give(value, properties.clockRate);
    case hipDeviceAttributeWallClockRate: return give(value, wall_clock_kilohertz);
    case hipDeviceAttributeComputeCapabilityMajor: return give(value, properties.major);
    case hipDeviceAttributeComputeCapabilityMinor: return give(value, properties.minor);
    case hipDeviceAttributePciBusId: return give(value, properties.pciBusID);
    case hipDeviceAttributePciDeviceId: return give(value, properties.pciDeviceID);
    case hipDeviceAttributeCanMapHostMemory:
    case hipDeviceAttributeCanUseHostPointerForRegisteredMem:
    case hipDeviceAttributeConcurrentKernels:
    case hipDeviceAttributeConcurrentManagedAccess:
    case hipDeviceAttributeCooperativeLaunch:
    case hipDeviceAttributeHostNativeAtomicSupported:
    case hipDeviceAttributeManagedMemory:
    case hipDeviceAttributePageableMemoryAccess:
    case hipDeviceAttributeUnifiedAddressing:
    case hipDeviceAttributeVirtualMemoryManagementSupported: return give(value, 1);
    case hipDeviceAttributeHdpMemFlushCntl:
    case hipDeviceAttributeHdpRegFlushCntl: {
      // As in HIP, the result is a whole pointer: to a register that the program writes to flush.
      static unsigned flush_register;
      const unsigned* address = &flush_register;
      std::memcpy(value, static_cast<const void*>(&address), sizeof address);
      return hipSuccess;
    }
  }
  return record(hipErrorInvalidValue);
}

hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  if (!exists(device) || !exists(peer)) return record(hipErrorInvalidDevice);
  return give(can_access, device != peer ? 1 : 0);
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return record(flags == 0 ? change_peer_access(peer, true) : hipErrorInvalidValue);
}

hipError_t hipDeviceDisablePeerAccess(int peer) { return record(change_peer_access(peer, false)); }

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = 0;
  return hipSuccess;
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  if (free != nullptr) *free = bytes_in(_SC_AVPHYS_PAGES);
  if (total != nullptr) *total = bytes_in(_SC_PHYS_PAGES);
  return hipSuccess;
}

}  // namespace belfry_cpu
