// The part of GpuCalls that lets a GPU and a NIC reach each other over the bus. The CPU executor
// has no need of it.
#pragma once

#include <belfry/hal/base/platform.hpp>

#if defined(BELFRY_REAL_GPU)

#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/gpu/hip_device.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
namespace gpu_runtime {

/// Keeps the thread's calls from being refused, and from spoiling the capture, while another thread
/// of the program captures a graph.
class BesideCapture {
 public:
  BesideCapture() { exchange(); }
  ~BesideCapture() { exchange(); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  void exchange() { static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_)); }
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

/// The GPU that the runtime names for an address, or nothing for host memory.
inline std::optional<int> gpu_named_for(const void* pointer) {
  hipPointerAttribute_t attributes{};
  if (hipPointerGetAttributes(&attributes, pointer) != hipSuccess) {
    static_cast<void>(hipGetLastError());  // Some runtimes say this of ordinary host memory.
    return std::nullopt;
  }
#if defined(__HIP__) && HIP_VERSION_MAJOR < 6
  const auto type = attributes.memoryType;
#else
  const auto type = attributes.type;
#endif
  if (type != hipMemoryTypeDevice) return std::nullopt;
  return attributes.device;
}

inline BusId bus_id(int device) {
  BusId id{};
  const int room = static_cast<int>(id.size());
#if defined(__HIP__)
  check(hipDeviceGetPCIBusId(id.data(), room, device), "find the GPU on the bus");
#else
  check(cudaDeviceGetPCIBusId(id.data(), room, device), "find the GPU on the bus");
#endif
  return id;
}

inline void* map_doorbell(int device, void* page, std::size_t bytes) {
  const OnDevice on(device);
  // CUDA must be told that the page is a device's. Older HIP has no such flag, and the page of a
  // virtual NIC is plain memory.
  for (const unsigned kind : {unsigned{hipHostRegisterIoMemory}, 0U}) {
    if (hipHostRegister(page, bytes, hipHostRegisterPortable | hipHostRegisterMapped | kind) ==
        hipSuccess) {
      void* as_seen_by_gpu = nullptr;
      if (hipHostGetDevicePointer(&as_seen_by_gpu, page, 0) == hipSuccess) return as_seen_by_gpu;
      static_cast<void>(hipHostUnregister(page));
    }
    static_cast<void>(hipGetLastError());
  }
  return nullptr;
}

#if defined(__HIP__)

inline DmaBuffer export_memory(int /*device*/, void* memory, std::size_t bytes) {
  // HIP loads the HSA runtime, whose older versions lack this call.
  using Export = int (*)(const void*, std::size_t, int*, std::uint64_t*);
  const auto call = reinterpret_cast<Export>(dlsym(RTLD_DEFAULT, "hsa_amd_portable_export_dmabuf"));
  DmaBuffer buffer;
  if (call == nullptr || call(memory, bytes, &buffer.descriptor, &buffer.offset) != 0) return {};
  return buffer;
}

/// HIP does not say whether the program has called hipSetDevice(0).
inline bool is_chosen() {
  int count = 0;
  check(hipGetDeviceCount(&count), "find a GPU");
  return count == 1 || current_device() != 0;
}

/// HIP makes no such promise.
inline bool orders_nic_writes(int /*device*/) { return false; }

/// What hipMalloc gives is coherent with other devices only at a kernel's start and end.
inline hipError_t malloc_shared(void** memory, std::size_t bytes) {
#if defined(hipDeviceMallocUncached)
  return hipExtMallocWithFlags(memory, bytes, hipDeviceMallocUncached);
#else
  return hipExtMallocWithFlags(memory, bytes, hipDeviceMallocFinegrained);
#endif
}

/// The host rewrites descriptors and reads counters while kernels run. Fine-grained memory is
/// cached, but a kernel's fence at system scope makes it coherent.
inline hipError_t malloc_state(void** memory, std::size_t bytes) {
  return hipExtMallocWithFlags(memory, bytes, hipDeviceMallocFinegrained);
}

/// Without shared virtual memory, AMD's driver gives each pinned range an address of its own.
inline constexpr bool pins_may_move = true;

inline constexpr const char* doorbell_remedy =
    "The amdgpu driver that comes with Linux may refuse a device's page: install AMD's "
    "amdgpu-dkms, and try HSA_USE_SVM=0";

inline bool host_reaches_shared(int device) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, device), "describe a GPU");
  return properties.isLargeBar != 0;
}

#else

/// A call of CUDA's driver, which the program then need not link. Null if the driver lacks it.
template <class Call>
Call driver_call(const char* name) {
  void* call = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned version = 12000;
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &call, version, cudaEnableDefault);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &call, cudaEnableDefault);
#endif
  if (status == cudaSuccess) return reinterpret_cast<Call>(call);
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

/// The driver's calls need that, and the thread may not have used its GPU yet.
inline void make_context_current(int device) { check(hipSetDevice(device), "select a GPU"); }

/// A thread has no context until it selects a GPU or uses one.
inline bool is_chosen() {
  const auto device_of_context = driver_call<int (*)(int*)>("cuCtxGetDevice");
  int device = 0;
  return device_of_context == nullptr || device_of_context(&device) == 0 || current_device() != 0;
}

inline DmaBuffer export_memory(int device, void* memory, std::size_t bytes) {
  using Address = unsigned long long;
  constexpr int sync_memops = 6;     // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
  constexpr int dma_buf_handle = 1;  // CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD
  const OnDevice on(device);
  make_context_current(device);
  const auto address = reinterpret_cast<Address>(memory);
  // Otherwise a copy by the runtime may return before the NIC can see what it wrote. The heap
  // refuses this, and has its context's setting instead: see cuda_driver::allocate_shared().
  if (const auto set = driver_call<int (*)(const void*, int, Address)>("cuPointerSetAttribute")) {
    const unsigned yes = 1;
    set(&yes, sync_memops, address);
  }
  const auto get = driver_call<int (*)(void*, Address, std::size_t, int, unsigned long long)>(
      "cuMemGetHandleForAddressRange");
  DmaBuffer buffer;
  if (get == nullptr || get(&buffer.descriptor, address, bytes, dma_buf_handle, 0) != 0) return {};
  return buffer;
}

inline bool orders_nic_writes(int device) {
  int ordering = cudaGPUDirectRDMAWritesOrderingNone;
  if (cudaDeviceGetAttribute(&ordering, cudaDevAttrGPUDirectRDMAWritesOrdering, device) !=
      cudaSuccess) {
    static_cast<void>(cudaGetLastError());
  }
  // With a coherent link to the processor, a NIC's writes can take two ways to the GPU.
  int coherent_link = 0;
  check(hipDeviceGetAttribute(&coherent_link, hipDeviceAttributeHostNativeAtomicSupported, device),
        "describe a GPU");
  return ordering >= cudaGPUDirectRDMAWritesOrderingOwner && coherent_link == 0;
}

inline hipError_t malloc_state(void** memory, std::size_t bytes) {
  return hipMalloc(memory, bytes);
}

inline constexpr bool pins_may_move = false;

inline constexpr const char* doorbell_remedy =
    "NVIDIA's driver needs the option NVreg_RegistryDwords=\"PeerMappingOverride=1;\"";

/// CUDA maps none of it into the process.
inline bool host_reaches_shared(int /*device*/) { return false; }

#endif

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal

#endif
