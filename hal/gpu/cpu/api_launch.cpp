// HIP's launches, and the table in which they find a kernel by its address.

#include <cstdio>
#include <cstring>
#include <span>
#include <unordered_map>
#include <utility>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/gpu/cpu/kernel.hpp"
#include "hal/gpu/cpu/machine.hpp"
#include "hal/gpu/cpu/nvidia.hpp"
#include "hal/gpu/cpu/operation.hpp"
#include "hal/gpu/cpu/running.hpp"

using namespace belfry::hal::executor;

namespace {

class KernelTable {
 public:
  void add(const void* kernel, const KernelSignature& signature) {
    const NoPreemption whole;
    const std::scoped_lock lock(mutex_);
    signatures_.try_emplace(kernel, &signature);
  }

  const KernelSignature* find(const void* kernel) {
    const NoPreemption whole;
    const std::scoped_lock lock(mutex_);
    const auto found = signatures_.find(kernel);
    return found != signatures_.end() ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, const KernelSignature*> signatures_;
};

KernelTable& kernel_table() {
  // Never destroyed: exit handlers may still launch.
  static auto* const table = new KernelTable;
  return *table;
}

/// Holds the bytes of the arguments. As on a GPU, the launch runs none of their constructors.
class PackedKernel final : public KernelBody {
 public:
  PackedKernel(const void* kernel, const KernelSignature& signature, void* const* arguments)
      : kernel_(kernel), signature_(signature) {
    const std::span<const ParameterLayout> parameters(signature.parameters, signature.count);
    std::size_t room = 0;
    for (const ParameterLayout& parameter : parameters)
      room += parameter.size + parameter.alignment;
    bytes_.resize(room);
    void* next = bytes_.data();
    for (const ParameterLayout& parameter : parameters) {
      std::align(parameter.alignment, parameter.size, next, room);
      arguments_.push_back(std::memcpy(next, *arguments++, parameter.size));
      next = static_cast<std::byte*>(next) + parameter.size;
      room -= parameter.size;
    }
  }

  void run() const override { signature_.call(kernel_, arguments_.data()); }

 private:
  const void* kernel_;
  const KernelSignature& signature_;
  std::vector<std::byte> bytes_;
  std::vector<void*> arguments_;
};

bool has_valid_shape(const Launch& launch) {
  const auto fits = [](dim3 size, unsigned x, unsigned y_and_z) {
    return size.x - 1 < x && size.y - 1 < y_and_z && size.z - 1 < y_and_z;
  };
  return fits(launch.grid, widest_grid, tallest_grid) &&
         fits(launch.block, most_threads_in_block, most_threads_in_block) &&
         launch.block.volume() <= most_threads_in_block;
}

Made make_launch(const Launch& launch, std::shared_ptr<const KernelBody> body) {
  const int cap = this_machine().options.resident_blocks;
  if (!has_valid_shape(launch)) return {hipErrorInvalidConfiguration};
  if (launch.shared_bytes > most_dynamic_shared_bytes) return {hipErrorInvalidValue};
  if (const hipError_t refusal = nvidia_refusal(launch); refusal != hipSuccess) return {refusal};
  if (launch.cooperative && cap > 0 && std::cmp_greater(launch.grid.volume(), cap)) {
    return {hipErrorCooperativeLaunchTooLarge};
  }
  return {hipSuccess, {.type = hipGraphNodeTypeKernel, .launch = launch, .body = std::move(body)}};
}

[[noreturn]] void refuse_nested_launch() {
  std::fputs("belfry: kernel failed: it launched a kernel. Launch from the host.\n", stderr);
  abort_kernel();
}

/// Few programs ask whether a launch failed, so the checker is told.
hipError_t issue_launch(const Launch& launch, Made made) {
  const hipError_t status = issue(launch.stream, std::move(made));
  if (status == hipSuccess) return status;
  belfry::hal::tell_checker([&](belfry::hal::CheckerHooks& checker) {
    checker.refuse(fmt::format("a kernel was not launched: {}, for {} blocks of {} threads with {} "
                               "bytes of dynamic shared memory",
                               hipGetErrorName(status), launch.grid.volume(), launch.block.volume(),
                               launch.shared_bytes)
                       .c_str());
  });
  return status;
}

hipError_t launch_by_address(const Launch& launch, const void* kernel, void** arguments) {
  if (in_kernel()) refuse_nested_launch();
  return issue_launch(launch, make_kernel(launch, kernel, arguments));
}

}  // namespace

void belfry::hal::executor::add_kernel(const void* kernel, const KernelSignature& signature) {
  if (kernel != nullptr) kernel_table().add(kernel, signature);
}

void belfry::hal::executor::require_launch_bounds(const char* kernel, long most_threads,
                                                  long /*least_blocks*/,
                                                  long /*most_blocks_in_cluster*/) {
  if (most_threads > 0 && in_kernel() && std::cmp_greater(threads_in_block(), most_threads)) {
    fail_lane(
        "is in a block of {} threads, but the __launch_bounds__ of {} allow {}. Launch smaller "
        "blocks, or raise the bound.",
        threads_in_block(), kernel, most_threads);
  }
}

Made belfry::hal::executor::make_kernel(Launch launch, const void* kernel, void** arguments) {
  launch.kernel = kernel;
  const KernelSignature* signature = kernel_table().find(kernel);
  if (signature == nullptr) return {hipErrorInvalidDeviceFunction};
  for (std::size_t i = 0; i < signature->count; ++i) {
    if (arguments == nullptr || arguments[i] == nullptr) return {hipErrorInvalidValue};
  }
  return make_launch(launch, std::make_shared<PackedKernel>(kernel, *signature, arguments));
}

hipError_t belfry::hal::executor::enqueue(const Launch& launch, const KernelBody* body) {
  if (in_kernel()) {
    delete body;
    refuse_nested_launch();
  }
  return issue_launch(launch, make_launch(launch, std::shared_ptr<const KernelBody>(body)));
}

inline namespace belfry_cpu {

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream) {
  return launch_by_address({grid, block, shared_bytes, stream, false}, kernel, arguments);
}

hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes, hipStream_t stream) {
  return launch_by_address({grid, block, shared_bytes, stream, true}, kernel, arguments);
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                        int threads, std::size_t shared_bytes) {
  if (kernel_table().find(kernel) == nullptr) return record(hipErrorInvalidDeviceFunction);
  if (blocks == nullptr || threads <= 0) return record(hipErrorInvalidValue);
  const bool fits = std::cmp_less_equal(threads, most_threads_in_block) &&
                    shared_bytes <= shared_bytes_allowed(kernel);
  *blocks = fits ? 1 : 0;
  return hipSuccess;
}

hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value) {
  if (kernel_table().find(kernel) == nullptr) return record(hipErrorInvalidDeviceFunction);
  if (attribute == hipFuncAttributeMaxDynamicSharedMemorySize) {
    return record(allow_shared_bytes(kernel, value) ? hipSuccess : hipErrorInvalidValue);
  }
  constexpr int default_carveout = -1;
  constexpr int whole_carveout = 100;  // Percent.
  const bool valid = attribute == hipFuncAttributePreferredSharedMemoryCarveout &&
                     value >= default_carveout && value <= whole_carveout;
  return record(valid ? hipSuccess : hipErrorInvalidValue);
}

}  // namespace belfry_cpu
