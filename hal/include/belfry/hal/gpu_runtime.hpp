// Fills in GpuCalls from the program's own GPU runtime, which on NVIDIA too is spelt as HIP.
#pragma once

#if defined(__HIP__) || defined(__CUDACC__)
#include <hip/hip_runtime.h>
#endif

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include <belfry/hal/error.hpp>
#include <belfry/hal/gpu_calls.hpp>
#include <belfry/hal/platform.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {

#if defined(__HIP__) || defined(__CUDACC__)

namespace gpu_runtime {

inline void check(hipError_t status, const char* task) {
  if (status == hipSuccess) return;
  static_cast<void>(hipGetLastError());
  throw Error(std::string("the GPU runtime could not ") + task + ": " + hipGetErrorString(status) +
              ". `belfry info` shows this machine's GPUs, and `belfry cc --gpu cpu` needs none");
}

inline int current_device() {
  int device = 0;
  check(hipGetDevice(&device), "find a GPU");
  return device;
}

/// Makes a GPU the thread's current one for a while. The caller may be any thread.
class OnDevice {
 public:
  explicit OnDevice(int device) : previous_(current_device()), changed_(device != previous_) {
    if (changed_) check(hipSetDevice(device), "select a GPU");
  }
  ~OnDevice() {
    if (changed_) static_cast<void>(hipSetDevice(previous_));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

 private:
  int previous_;
  bool changed_;
};

/// A stream on the current GPU that does not wait for the program's kernels.
inline hipStream_t side_stream(int device) {
  static std::mutex mutex;
  static std::map<int, hipStream_t> streams;
  const std::lock_guard<std::mutex> lock(mutex);
  hipStream_t& stream = streams[device];
  if (stream == nullptr) {
    check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "create a stream");
  }
  return stream;
}

inline void* allocate(int device, std::size_t bytes) {
  const OnDevice on(device);
  void* memory = nullptr;
  check(hipMalloc(&memory, bytes), "allocate GPU memory");
  check(hipMemsetAsync(memory, 0, bytes, side_stream(device)), "clear GPU memory");
  check(hipStreamSynchronize(side_stream(device)), "clear GPU memory");
  return memory;
}

inline void release(void* memory) noexcept { static_cast<void>(hipFree(memory)); }

inline void pin(int device, void* memory, std::size_t bytes) {
  const OnDevice on(device);
  check(hipHostRegister(memory, bytes, hipHostRegisterPortable | hipHostRegisterMapped),
        "pin host memory");
  void* as_seen_by_gpu = nullptr;
  check(hipHostGetDevicePointer(&as_seen_by_gpu, memory, 0), "map host memory");
  if (as_seen_by_gpu != memory) {
    static_cast<void>(hipHostUnregister(memory));
    throw Error(
        "this GPU maps pinned host memory at an address of its own, which Belfry cannot use");
  }
}

inline void unpin(void* memory) noexcept { static_cast<void>(hipHostUnregister(memory)); }

inline void copy(int device, void* to, const void* from, std::size_t bytes) {
  const OnDevice on(device);
  check(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, side_stream(device)), "copy memory");
  check(hipStreamSynchronize(side_stream(device)), "copy memory");
}

inline void synchronize(int device) noexcept {
  if (hipSetDevice(device) == hipSuccess) static_cast<void>(hipDeviceSynchronize());
}

inline bool has_host_atomics(int device) {
  int supported = 0;
  return hipDeviceGetAttribute(&supported, hipDeviceAttributeHostNativeAtomicSupported, device) ==
             hipSuccess &&
         supported != 0;
}

}  // namespace gpu_runtime

inline const GpuCalls& gpu_calls() {
  namespace calls = gpu_runtime;
  static const GpuCalls table{
      false,        calls::current_device, calls::allocate,    calls::release,         calls::pin,
      calls::unpin, calls::copy,           calls::synchronize, calls::has_host_atomics};
  return table;
}

#else

inline const GpuCalls& gpu_calls() { return emulated_gpu_calls(); }

#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
