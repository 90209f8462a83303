#include "hal/gpu/cpu/nvidia.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "hal/gpu/cpu/include/cuda/detail/runtime_types.h"
#include "hal/gpu/cpu/kernel.hpp"

namespace belfry::hal::executor {
namespace {

std::atomic<bool> nvidia_rules{false};

/// What kernels have asked for with cudaFuncSetAttribute.
struct SharedLimits {
  std::mutex mutex;
  std::map<const void*, std::size_t> by_kernel;
};

SharedLimits& shared_limits() {
  // Never destroyed: exit handlers may still launch.
  static auto* const limits = new SharedLimits;
  return *limits;
}

std::uint64_t most_cooperating_blocks(const Launch& launch) {
  constexpr std::uint64_t multiprocessors = 132;
  constexpr std::uint64_t blocks_in_each = 32;
  constexpr std::uint64_t waves_in_each = 64;
  const std::uint64_t waves = (launch.block.volume() + nvidia_wave_size - 1) / nvidia_wave_size;
  const std::uint64_t by_memory =
      most_cuda_shared_bytes / std::max<std::size_t>(launch.shared_bytes, 1);
  return multiprocessors * std::min({blocks_in_each, waves_in_each / waves, by_memory});
}

}  // namespace

void act_as_nvidia() { nvidia_rules = true; }
bool acts_as_nvidia() { return nvidia_rules; }

const char* wave_refusal(const Options& options) {
  if (!acts_as_nvidia() || options.wave_size != amd_wave_size) return nullptr;
  return "--wave, BELFRY_WAVE or Settings::executor.wave_size asks for 64 lanes, but this program "
         "has CUDA source, whose warps have 32; drop the setting or, if its .cu files are HIP, "
         "compile them with -x hip";
}

int lanes_in_wave(const Options& options) {
  if (options.wave_size != 0) return options.wave_size;
  return acts_as_nvidia() ? nvidia_wave_size : amd_wave_size;
}

hipError_t nvidia_refusal(const Launch& launch) {
  if (!acts_as_nvidia()) return hipSuccess;
  if (launch.block.z > nvidia_deepest_block) return hipErrorInvalidConfiguration;
  if (launch.shared_bytes > shared_bytes_allowed(launch.kernel)) return hipErrorInvalidValue;
  if (launch.cooperative && launch.grid.volume() > most_cooperating_blocks(launch)) {
    return hipErrorCooperativeLaunchTooLarge;
  }
  return hipSuccess;
}

std::size_t shared_bytes_allowed(const void* kernel) {
  if (!acts_as_nvidia()) return most_dynamic_shared_bytes;
  SharedLimits& limits = shared_limits();
  const NoPreemption whole;
  const std::scoped_lock lock(limits.mutex);
  std::size_t most = nvidia_shared_bytes;
  for (const auto& [other, bytes] : limits.by_kernel) {
    if (other == kernel) return bytes;
    if (kernel == nullptr) most = std::max(most, bytes);
  }
  return most;
}

std::size_t static_shared_bytes_allowed(const Launch& launch) {
  SharedLimits& limits = shared_limits();
  const NoPreemption whole;
  const std::scoped_lock lock(limits.mutex);
  const bool has_asked = launch.kernel != nullptr ? limits.by_kernel.contains(launch.kernel)
                                                  : !limits.by_kernel.empty();
  const std::size_t all = has_asked ? most_cuda_shared_bytes : nvidia_shared_bytes;
  return std::min(nvidia_shared_bytes, all - std::min(all, launch.shared_bytes));
}

bool allow_shared_bytes(const void* kernel, int bytes) {
  const std::size_t most = acts_as_nvidia() ? most_cuda_shared_bytes : most_dynamic_shared_bytes;
  if (bytes < 0 || std::cmp_greater(bytes, most)) return false;
  SharedLimits& limits = shared_limits();
  const NoPreemption whole;
  const std::scoped_lock lock(limits.mutex);
  limits.by_kernel[kernel] = static_cast<std::size_t>(bytes);
  return true;
}

}  // namespace belfry::hal::executor
