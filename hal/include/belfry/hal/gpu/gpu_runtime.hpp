// Fills in GpuCalls from the program's own GPU runtime, which on NVIDIA too is spelt as HIP.
#pragma once

#include <belfry/hal/base/platform.hpp>

#if defined(BELFRY_REAL_GPU)
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include <belfry/hal/gpu/cuda_memory.hpp>
#include <belfry/hal/gpu/gpu_direct.hpp>
#include <belfry/hal/gpu/hip_device.hpp>
#include <belfry/hal/gpu/launch.hpp>
#include <belfry/hal/gpu/side_calls.hpp>
#include <belfry/hal/gpu/side_memory.hpp>
#include <belfry/hal/gpu/side_stream.hpp>
#endif

#include <belfry/hal/base/atomic.hpp>
#include <belfry/hal/base/bits.hpp>
#include <belfry/hal/base/error.hpp>
#include <belfry/hal/gpu/gpu_calls.hpp>
#include <belfry/hal/nic/atomic_update.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_REAL_GPU)

namespace gpu_runtime {

#if !defined(__HIP__)  // AMD's are in side_memory.hpp.

inline void clear(int device, void* memory, std::size_t bytes) {
  const OnDevice on(device);
  const BesideCapture beside;
  hipStream_t stream = side_stream(device);
  check(hipMemsetAsync(memory, 0, bytes, stream), "clear GPU memory");
  check(hipStreamSynchronize(stream), "clear GPU memory");
}

/// Queues a copy if it is of one aligned word from the host to a GPU, and gives whether it did. The
/// runtime's small copies to a GPU wait for this process's turn on it, which is milliseconds away
/// while another process's kernel runs. The driver's write of a value does not.
inline bool queue_word(void* to, const void* from, std::size_t bytes, hipStream_t stream) {
  using Address = unsigned long long;
  const auto address = reinterpret_cast<Address>(to);
  if ((bytes != 4 && bytes != 8) || address % bytes != 0) return false;
  hipPointerAttribute_t source{};
  if (gpu_named_for(to) != current_device() ||
      hipPointerGetAttributes(&source, from) != hipSuccess ||
      (source.type != cudaMemoryTypeUnregistered && source.type != cudaMemoryTypeHost)) {
    return false;
  }
  static const auto write_32 =
      driver_call<int (*)(hipStream_t, Address, std::uint32_t, unsigned)>("cuStreamWriteValue32");
  static const auto write_64 =
      driver_call<int (*)(hipStream_t, Address, std::uint64_t, unsigned)>("cuStreamWriteValue64");
  if (write_32 == nullptr || write_64 == nullptr) return false;
  const auto word_of = [from](auto word) {
    std::memcpy(&word, from, sizeof word);
    return word;
  };
  return (bytes == 4 ? write_32(stream, address, word_of(std::uint32_t{}), 0)
                     : write_64(stream, address, word_of(std::uint64_t{}), 0)) == 0;
}

inline void copy(int device, void* to, const void* from, std::size_t bytes) {
  const OnDevice on(device);
  const BesideCapture beside;
  hipStream_t stream = side_stream(device);
  if (!queue_word(to, from, bytes, stream)) {
    check(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream), "copy memory");
  }
  check(hipStreamSynchronize(stream), "copy memory");
}

inline constexpr decltype(GpuCalls::update) update = nullptr;

#endif

template <hipError_t (*Malloc)(void**, std::size_t)>
void* allocate(int device, std::size_t bytes) {
  const OnDevice on(device);
  const BesideCapture beside;
  void* memory = nullptr;
  check(Malloc(&memory, bytes), ("allocate " + std::to_string(bytes) + " bytes").c_str());
  clear(device, memory, bytes);
  return memory;
}

inline void release(void* memory) noexcept { static_cast<void>(hipFree(memory)); }

inline void* pin(int device, void* memory, std::size_t bytes) {
  const OnDevice on(device);
  check(hipHostRegister(memory, bytes, hipHostRegisterPortable | hipHostRegisterMapped),
        "pin host memory");
  void* as_seen_by_gpu = nullptr;
  check(hipHostGetDevicePointer(&as_seen_by_gpu, memory, 0), "map host memory");
  return as_seen_by_gpu;
}

inline void unpin(void* memory) noexcept { static_cast<void>(hipHostUnregister(memory)); }

inline void synchronize(int device) noexcept {
  int before = 0;
  if (hipGetDevice(&before) != hipSuccess || hipSetDevice(device) != hipSuccess) return;
  static_cast<void>(hipDeviceSynchronize());
  static_cast<void>(hipSetDevice(before));
}

inline bool has_host_atomics(int device) {
  int supported = 0;
  return hipDeviceGetAttribute(&supported, hipDeviceAttributeHostNativeAtomicSupported, device) ==
             hipSuccess &&
         supported != 0;
}

inline bool is_gpu_memory(const void* pointer) { return gpu_named_for(pointer).has_value(); }

#if defined(__HIP__)

inline constexpr bool is_cuda = false;
inline constexpr auto allocate_shared = allocate<malloc_shared>;
inline constexpr auto release_shared = release;

inline GpuMemoryName name_of(int device, void* allocation) {
  const OnDevice on(device);
  hipIpcMemHandle_t handle{};
  check(hipIpcGetMemHandle(&handle, allocation), "share GPU memory");
  return bit_cast<GpuMemoryName>(handle);
}

inline void* open(int device, const GpuMemoryName& name) {
  const OnDevice on(device);
  void* memory = nullptr;
  check(hipIpcOpenMemHandle(&memory, bit_cast<hipIpcMemHandle_t>(name),
                            hipIpcMemLazyEnablePeerAccess),
        "map the GPU memory of another PE on this node");
  return memory;
}

inline void close(void* opened) noexcept { static_cast<void>(hipIpcCloseMemHandle(opened)); }

#else

inline constexpr bool is_cuda = true;
inline constexpr auto release_shared = cuda_driver::release_shared;
inline constexpr auto name_of = cuda_driver::name_shared;
inline constexpr auto close = cuda_driver::release_shared;

inline void* allocate_shared(int device, std::size_t bytes) {
  const OnDevice on(device);
  const BesideCapture beside;
  make_context_current(device);
  void* memory = cuda_driver::allocate_shared(device, bytes);
  clear(device, memory, bytes);
  return memory;
}

inline void* open(int device, const GpuMemoryName& name) {
  const OnDevice on(device);
  make_context_current(device);
  return cuda_driver::open_shared(device, name);
}

#endif

}  // namespace gpu_runtime

inline const GpuCalls& gpu_calls() {
  namespace calls = gpu_runtime;
  static const GpuCalls table{false,
                              calls::current_device,
                              calls::allocate<calls::malloc_state>,
                              calls::release,
                              calls::pin,
                              calls::unpin,
                              calls::copy,
                              calls::synchronize,
                              calls::has_host_atomics,
                              calls::clear,
                              calls::is_gpu_memory,
                              calls::name_of,
                              calls::open,
                              calls::close,
                              calls::update,
                              calls::bus_id,
                              calls::map_doorbell,
                              calls::export_memory,
                              calls::orders_nic_writes,
                              calls::allocate_shared,
                              calls::release_shared,
                              calls::host_reaches_shared,
                              calls::pins_may_move,
                              calls::doorbell_remedy,
                              nullptr,
                              calls::is_chosen,
                              calls::side_calls,
                              calls::is_cuda};
  return table;
}

#else

inline const GpuCalls& gpu_calls() { return emulated_gpu_calls(); }

#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
