// Errors and the current GPU, in HIP's spelling, for whichever platform is being compiled for.
#pragma once

#include <hip/hip_runtime_api.h>

#include <string>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/platform.hpp>

namespace belfry::hal {
inline namespace BELFRY_PLATFORM {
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
    if (changed_) check(hipSetDevice(device), ("select GPU " + std::to_string(device)).c_str());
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

}  // namespace gpu_runtime
}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
